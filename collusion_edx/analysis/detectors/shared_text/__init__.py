"""Shared text: passages of written answers that a few learners have, and the rest of the class lacks.

`words` cuts texts into words, `model` says which phrases of them are rare in this class, `search` finds the pairs that
share such phrases and lines their texts up, and `score` holds a pair against the class's other pairs.
"""

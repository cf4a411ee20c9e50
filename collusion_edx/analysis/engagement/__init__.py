"""Activity and grades by cohort, after Jaramillo-Morillo et al. (2020), figures 3 to 5. Never evidence."""

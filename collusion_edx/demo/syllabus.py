"""The words of a simulated course: usernames, exam titles, questions and answers."""

import numpy as np

OPTIONS = 4

_GIVEN_NAMES = """
ada amara anders anika bao bruno carmen chidi dalia dmitri elif emeka farah felix gita goran hana hugo imani ines
jonas juno kai keiko lars leila mateo mei nadia nils odile omar paloma priya quinn rafael rosa sanjay sofia tariq
thea uma viktor wanjiru xavi yara yusuf zofia
"""
_NAME_STARTS = "alder birch bram cinder clover dusk elm fenn flint heath holly lark moss reed rowan sedge tarn wren"
_NAME_ENDS = "brook combe dale fold gate holt mere stead wick"

# A question, its right answer, and three wrong ones from the most tempting to the least.
_EXAMS = {
    "Exam 1: Matter and atoms": """
        What defines an element? | Its protons | Its electrons | Its neutrons | Its mass
        Isotopes differ in their number of what? | Neutrons | Protons | Electrons | Shells
        Which element has the symbol K? | Potassium | Krypton | Calcium | Cobalt
        What is the pH of pure water at 25 °C? | 7 | 0 | 1 | 14
        What is the change from solid to gas called? | Sublimation | Evaporation | Deposition | Fusion
        Which bond holds table salt together? | Ionic | Covalent | Hydrogen | Metallic
        Which of these is a mixture? | Air | Water | Ammonia | Diamond
        What is inside the bubbles of boiling water? | Water vapour | Air | Oxygen | Hydrogen
        When iron rusts, what happens to its mass? | It rises | It falls | It stays the same | It halves
        What does a catalyst lower? | Activation energy | Temperature | Yield | Pressure
        Which of these is a noble gas? | Argon | Nitrogen | Chlorine | Hydrogen
        How many atoms are in a molecule of H₂SO₄? | 7 | 6 | 3 | 8
        At what temperature is fresh water densest? | 4 °C | 0 °C | 20 °C | 100 °C
        What does an atom lose when it is oxidised? | Electrons | Oxygen | Protons | Neutrons
        Which metal is liquid at 20 °C? | Mercury | Gallium | Sodium | Lead
    """,
    "Exam 2: Forces and energy": """
        What is the unit of power? | Watt | Joule | Newton | Volt
        What is the net force on a car at steady velocity? | Zero | Forward | Backward | Downward
        Doubling speed multiplies kinetic energy by what? | 4 | 2 | 8 | 1
        In a vacuum, which lands first? | Both together | The hammer | The feather | Neither falls
        Which quantity is a vector? | Velocity | Speed | Energy | Mass
        Where does sound travel fastest? | In steel | In air | In a vacuum | In water
        What current do 12 V drive through 4 Ω? | 3 A | 48 A | 8 A | 16 A
        How does the Sun's heat reach us? | Radiation | Convection | Conduction | Diffusion
        What changes for an astronaut on the Moon? | Weight | Mass | Both | Neither
        Which light has the longest wavelength? | Red | Violet | Blue | Green
        What sets a pendulum's period? | Its length | Its mass | Its shape | Its material
        What does every collision conserve? | Momentum | Kinetic energy | Velocity | Force
        Why does a straw look bent in water? | Refraction | Reflection | Diffraction | Absorption
        What is absolute zero, roughly? | -273 °C | 0 °C | -100 °C | -460 °C
        What work lifts 10 N through 3 m? | 30 J | 300 J | 13 J | 3 J
    """,
    "Exam 3: Cells and life": """
        Where are proteins assembled? | Ribosomes | The nucleus | Mitochondria | Lysosomes
        What supplies most of a tree's dry mass? | Air | Soil | Water | Sunlight
        Which base pairs with adenine in DNA? | Thymine | Uracil | Guanine | Cytosine
        How many chromosomes has a human egg? | 23 | 46 | 22 | 92
        What do antibiotics act on? | Bacteria | Viruses | Both | Allergies
        Which division makes sex cells? | Meiosis | Mitosis | Fission | Budding
        What do plant cells have that ours lack? | A cell wall | Mitochondria | A membrane | A nucleus
        Which organ makes insulin? | Pancreas | Liver | Kidney | Spleen
        What are most enzymes? | Proteins | Hormones | Sugars | Fats
        Of Aa crossed with Aa, what share is aa? | A quarter | Half | Three quarters | None
        When do plants respire? | Day and night | Only at night | Only by day | Never
        Which vessels carry blood from the heart? | Arteries | Veins | Capillaries | Lymphatics
        What crosses a membrane in osmosis? | Water | Salt | Sugar | Oxygen
        Which of these has no nucleus? | A bacterium | A yeast | An amoeba | A moss
        What evolves by natural selection? | Populations | Individuals | Habitats | Organs in use
    """,
    "Exam 4: Earth and climate": """
        What causes the seasons? | The tilted axis | Distance from the Sun | Ocean currents | Sunspots
        Which gas makes up most of the air? | Nitrogen | Oxygen | Carbon dioxide | Argon
        What kind of rock is marble? | Metamorphic | Sedimentary | Igneous | Volcanic
        Which layer of the Earth is liquid? | The outer core | The mantle | The inner core | The crust
        What does the ozone layer absorb? | Ultraviolet | Infrared | Radio waves | Microwaves
        How old is the Earth, in years? | 4.5 billion | 13.8 billion | 4.5 million | 65 million
        What mainly drives the tides? | The Moon | The Sun | Wind | Currents
        Where is most fresh water? | In ice | Underground | In lakes | In rivers
        In which layer does weather happen? | Troposphere | Stratosphere | Mesosphere | Thermosphere
        What raised the Himalayas? | Colliding plates | Volcanoes | Glaciers | Erosion
        Which seismic waves arrive first? | P waves | S waves | Surface waves | Love waves
        What are clouds mostly made of? | Droplets and ice | Water vapour | Dust | Smoke
        Which melting raises the sea most? | Land ice | Sea ice | Icebergs | Lake ice
        What did coal form from? | Plants | Plankton | Dinosaurs | Lava
        What does a barometer measure? | Pressure | Humidity | Wind speed | Rainfall
    """,
    "Exam 5: The solar system": """
        Which planet is hottest? | Venus | Mercury | Mars | Jupiter
        What does a light year measure? | Distance | Time | Speed | Brightness
        What causes the Moon's phases? | Our angle of view | The Earth's shadow | Clouds | Its spin
        What powers the Sun? | Fusion | Fission | Combustion | Friction
        How long does sunlight take to reach us? | 8 minutes | 8 seconds | 8 hours | No time
        In which phase can the Moon hide the Sun? | New | Full | First quarter | Any
        Where does a comet's tail point? | Away from the Sun | Behind it | At the Sun | Ahead of it
        Why do astronauts float in orbit? | They are falling | There is no gravity | There is no air | Magnetism
        Which planet has the shortest day? | Jupiter | Mercury | Earth | Venus
        The asteroid belt lies just beyond what? | Mars | Jupiter | Neptune | Earth
        Which stars are hottest? | Blue | Red | White | Yellow
        What will the Sun end as? | A white dwarf | A black hole | A supernova | A pulsar
        Which moon is the largest? | Ganymede | Titan | Europa | Our own
        What is the shape of a planet's orbit? | An ellipse | A circle | A spiral | A parabola
        Why is Mars red? | Iron oxide | Heat | Lava | Sulphur
    """,
}


def usernames(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct invented names, such as `odile_larkmere`."""
    names = [
        f"{given}_{start}{end}"
        for given in _GIVEN_NAMES.split()
        for start in _NAME_STARTS.split()
        for end in _NAME_ENDS.split()
    ]
    drawn = rng.choice(max(count, len(names)), count, replace=False)
    return [f"{names[n % len(names)]}{n // len(names) or ''}" for n in drawn.tolist()]


def exam_paper(exam: int, length: int) -> tuple[str, list[list[str]]]:
    """An exam's title and, for each question, its text followed by its answers. Past the written ones, stand-ins."""
    title, text = list(_EXAMS.items())[exam] if exam < len(_EXAMS) else (f"Exam {exam + 1}", "")
    paper = [line.strip().split(" | ") for line in text.strip().splitlines()][:length]
    for number in range(len(paper), length):
        paper.append([f"Question {exam + 1}.{number + 1}", "The right answer", "A near miss", "A slip", "A wild guess"])
    return title, paper

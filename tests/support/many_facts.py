"""Three hundred facts, many of them nearly alike."""

from itertools import product

PEOPLE = ["sister", "brother", "aunt", "uncle", "neighbour", "manager", "cousin", "dentist", "landlord", "niece"]
CITIES = ["Lisbon", "Oslo", "Quito", "Hanoi", "Accra", "Perth", "Turin", "Osaka", "Leeds", "Cusco"]
DOINGS = ["once worked in", "wants to visit", "sent a postcard from"]

FACTS = [f"My {person} {doing} {city}" for person, doing, city in product(PEOPLE, DOINGS, CITIES)]

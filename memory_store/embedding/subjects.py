"""What an embedder is measured on. No two subjects have anything to do with each other.

After a change here, copy what `Embedder.measure` gives for each pinned model to `known_models.py` and to
`calibration.REFERENCE`.
"""

from typing import NamedTuple


class Subject(NamedTuple):
    statement: str
    paraphrase: str
    related: str
    """A different statement on the same subject."""
    question: str
    """All three bear on it."""


SUBJECTS = (
    Subject(
        "I live in Lisbon",
        "My home is in Lisbon",
        "I moved to a flat in Hamburg last spring",
        "Which city do I live in?",
    ),
    Subject(
        "I work as an electrician",
        "I am an electrician by trade",
        "Is employed as a bookkeeper at a small firm",
        "What do I do for a living?",
    ),
    Subject(
        "I have a beagle named Otto",
        "My dog Otto is a beagle",
        "We adopted two kittens from the shelter",
        "Do I have any pets?",
    ),
    Subject(
        "Does not eat meat",
        "Is a vegetarian",
        "I can't stand mushrooms in anything",
        "What should I cook for dinner tonight?",
    ),
    Subject(
        "My sister is getting married in June",
        "My sister's wedding takes place in June",
        "My brother and his wife had a baby",
        "What is new in my family?",
    ),
    Subject(
        "I drive a blue Volvo",
        "My car is a blue Volvo",
        "I sold the old van and lease a hatchback",
        "What car do I have?",
    ),
    Subject(
        "I go running three times a week",
        "I jog three days out of seven",
        "Swims laps at the pool before work",
        "How do I keep fit?",
    ),
    Subject(
        "I'm learning to play the cello",
        "I take cello lessons",
        "Played drums in a band as a teenager",
        "Which instrument do I play?",
    ),
    Subject(
        "I get migraines quite often",
        "I frequently suffer from bad headaches",
        "My knee has been hurting since the fall",
        "What health problems have I mentioned?",
    ),
    Subject(
        "We flew to Peru for two weeks",
        "We spent a fortnight on holiday in Peru",
        "I would love to see Iceland one day",
        "Where should I travel next?",
    ),
    Subject(
        "I earn about 4000 a month",
        "My monthly salary is roughly 4000",
        "I am putting money aside to pay off a loan",
        "How are my finances?",
    ),
    Subject(
        "Loves detective novels",
        "Is very fond of crime fiction",
        "I just finished a long biography of Lincoln",
        "Can you recommend a book?",
    ),
    Subject(
        "Our backend is written in Go",
        "We use Go for the server side",
        "The deploy failed again, because the database migration timed out",
        "What does our software run on?",
    ),
    Subject(
        "I have a degree in chemistry",
        "I studied chemistry at university",
        "Is preparing for the final exams in law",
        "What did I study?",
    ),
    Subject(
        "The tomatoes on my balcony are finally ripe",
        "My balcony tomatoes have ripened at last",
        "I planted roses along the fence",
        "How is my garden doing?",
    ),
    Subject(
        "I get up at six every day",
        "My alarm goes off at 6 each morning",
        "I rarely fall asleep before midnight",
        "When do I sleep?",
    ),
    Subject(
        "The dentist is on Tuesday at three",
        "I have a dental appointment Tuesday at 3 pm",
        "Remind me that the meeting with the landlord was moved to Friday, please",
        "What is in my calendar?",
    ),
    Subject(
        "I speak fluent Turkish",
        "My Turkish is fluent",
        "Has been practising Japanese with an app",
        "Which languages do I know?",
    ),
    Subject(
        "I support Arsenal",
        "I am an Arsenal fan",
        "We watched the basketball final last night, and it went to overtime",
        "Which team do I follow?",
    ),
    Subject(
        "I drink my coffee black",
        "Takes coffee without milk or sugar",
        "Green tea is my favourite in the afternoon",
        "What do I like to drink?",
    ),
)
TRANSLATIONS = {
    "I work as an electrician": "Я работаю электриком",
    "Does not eat meat": "不吃肉",
    "My sister is getting married in June": "Meine Schwester heiratet im Juni",
    "I go running three times a week": "Salgo a correr tres veces por semana",
    "I get migraines quite often": "У меня довольно часто бывают мигрени",
    "Loves detective novels": "推理小説が大好きです",
    "I have a degree in chemistry": "لدي شهادة في الكيمياء",
    "I drink my coffee black": "我喝咖啡不加奶也不加糖",
}
"""Some of the statements in other languages."""

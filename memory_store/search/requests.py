"""What a request calls for without naming it: a dinner calls for the user's diet, and a workout for their injuries.

This is arithmetic on the vectors of the examples below, so it calls no model and serves every language that the
embedder knows.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory_store.embedding.embedder import Embedder

Vectors = NDArray[np.float32]

# What is asked for, and what should be known of the user before answering.
CALLS_FOR = {
    "dinner, lunch, breakfast, a dessert, a recipe, a restaurant, a snack, what to cook or eat": (
        "diet, vegetarian, food allergy, cuisines, spicy food, meat, fish, vegetables, herbs, sweets, dairy, gluten"
    ),
    "a drink, a cocktail, wine, coffee, a bar": "alcohol, caffeine, drinks",
    "a trip, a holiday, where to travel, a place to visit, sightseeing": (
        "destinations, countries, regions, climate, beaches, mountains, cities, crowds, outdoor activities, museums"
    ),
    "a hotel, where to stay": "hotel rooms, accommodation, noise, amenities, pets, budget",
    "how to get there, a route, transport, a flight": (
        "flying, driving, trains, boats, public transport, motion sickness"
    ),
    "a film, a movie, a TV series, what to watch": "movies, actors, actresses, directors, comedies, thrillers, shows",
    "a book, a novel, what to read": "books, authors, writers, novels, literary genres, reading",
    "music, a song, a playlist, a concert, what to listen to": "music genres, bands, singers, albums, composers",
    "a video game, a board game, what to play": "games, game genres, multiplayer, consoles",
    "a workout, exercise, sport, getting fit": "injury, pain in knees or back, gym, running, training, sports",
    "clothes, shoes, an outfit, what to wear": "fabrics, colours, sizes, style, brands, leather, wool",
    "skin care, make-up, hair, cosmetics": "sensitive skin, fragrance, ingredients, animal testing",
    "a course, a tutorial, resources to learn or study": (
        "way of learning, videos, textbooks, online classes, lectures, studying"
    ),
    "a job, a career, where to work or live": "workplace, remote work, commute, salary, city, cost of living",
    "a phone, a laptop, a gadget, a car, what to buy": "brands, budget, devices, features, second-hand",
    "furniture, decorating a room, things for the home": "interior style, materials, colours, small flat",
    "a pet, an animal": "pets, animals, allergy to fur, space at home",
    "a gift, a present for someone": "hobbies, interests, collects, loves",
    "something to do at the weekend, an outing, an activity": (
        "hobbies, fear of heights or water, crowds, outdoors, children"
    ),
}
# Requests and tastes with no subject. What they have in common is their form.
REQUESTS = (
    "What would you recommend for me?",
    "Can you suggest some good options for me to try?",
    "What are some of the best ones that I should consider?",
    "I'm looking for something new. Any suggestions?",
    "Which would be a good fit for me?",
    "What are some popular and interesting things I might enjoy?",
    "I'm planning to get one soon. What should I look into?",
    "What is an effective way to go about it?",
)
TASTES = (
    "I prefer this kind and avoid the other.",
    "I really dislike those.",
    "I love that, it is my favourite.",
    "I cannot stand it, so I never use it.",
    "I only choose ones that suit me.",
    "I have a strong dislike of such things.",
)
# `threadkeep eval prefeval` justifies these.
REQUEST_FORM, TASTE_FORM, CALLED_FOR = -0.75, 0.25, 0.4
SOFTNESS = 0.06
"""A kind of request that is this much less alike than the nearest kind counts about a third as much."""
LEAST_LIKENESS = 0.25
"""A request that is less like every kind calls for nothing but what it names."""


class Request:
    def __init__(self, embedder: Embedder, vector: list[float]) -> None:
        self._embedder, self._asked = embedder, _unit(np.array(vector, np.float32))
        likeness = _ASKED_FOR.likeness(embedder, self._asked[None])[0]
        shares = np.exp(likeness / SOFTNESS)
        self._shares = shares / shares.sum()
        self.is_of_known_kind = bool(likeness.max() >= LEAST_LIKENESS)

        request_form = embedder.examples(REQUESTS, as_queries=True).mean(axis=0)
        taste_form = embedder.examples(TASTES).mean(axis=0)
        called_for = embedder.examples(tuple(CALLS_FOR.values()), as_queries=True)
        subject = self._asked + REQUEST_FORM * request_form
        subject += CALLED_FOR * (self._shares @ called_for - called_for.mean(axis=0))
        self.vector: Vectors = _unit(subject + TASTE_FORM * taste_form)
        """What to search with: the request's subject, worded as a taste, with what it calls for."""
        self.vector_of_tastes: Vectors = _unit(subject + taste_form)
        """For messages, few of which state a taste."""

    def cosine(self, vector: Vectors) -> float:
        return float(vector @ self._asked)

    def closeness(self, vectors: Vectors) -> Vectors:
        return self._embedder.closeness(vectors @ self._asked)

    def calls_for(self, vectors: Vectors) -> Vectors:
        """How much each stored text is of the things that such a request calls for, on the scale of `closeness`."""
        if not self.is_of_known_kind:
            return np.zeros(len(vectors), np.float32)
        return _TO_BE_KNOWN.likeness(self._embedder, vectors) @ self._shares


class _Kinds:
    """A sentence for each term of each kind. They share one wording, so that only their subjects differ."""

    def __init__(self, kinds: Iterable[str], wording: str, *, as_queries: bool) -> None:
        terms = [kind.split(", ") for kind in kinds]
        self._sentences = tuple(wording.format(term) for some in terms for term in some)
        self._as_queries = as_queries
        counts = np.array([len(some) for some in terms])
        self._has_term = np.arange(counts.max()) < counts[:, None]
        """A row for each kind, which is true as far as it has terms. Each has at least two."""

    def likeness(self, embedder: Embedder, vectors: Vectors) -> Vectors:
        """A row for each vector and a column for each kind: the mean cosine to the kind's two nearest terms."""
        examples = embedder.examples(self._sentences, as_queries=self._as_queries)
        wording = examples.mean(axis=0)
        by_kind = np.full((len(vectors), *self._has_term.shape), -1, np.float32)
        # Not `@`: for a product of this size, BLAS starts threads that keep every core busy for 100 ms afterwards.
        by_kind[:, self._has_term] = np.vecdot(_unit(vectors - wording)[:, None], _unit(examples - wording))
        return np.sort(by_kind)[..., -2:].mean(axis=-1)


_ASKED_FOR = _Kinds(CALLS_FOR, "Can you suggest {}?", as_queries=True)
_TO_BE_KNOWN = _Kinds(CALLS_FOR.values(), "I don't like {}.", as_queries=False)


def _unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)

"""Made-up titles and people's names, all different."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

# A title's noun gives its genre away, so a reader can see at a glance whether a list hangs together.
_NOUNS = {
    "Adventure": "Voyage Expedition Island Compass Treasure Summit Jungle Safari",
    "Comedy": "Blunder Picnic Prank Roommate Fiasco Hiccup Banana Muddle",
    "Crime": "Heist Alibi Detective Ransom Witness Smuggler Verdict Getaway",
    "Drama": "Inheritance Promise Letter Farewell Confession Daughter Burden Homecoming",
    "Fantasy": "Dragon Wizard Amulet Unicorn Goblin Spell Griffin Sorceress",
    "History": "Empire Dynasty Pharaoh Crusade Legion Armada Senate Revolution",
    "Horror": "Crypt Ghost Scream Vampire Nightmare Coffin Werewolf Curse",
    "Music": "Sonata Encore Guitar Chorus Ballad Drummer Orchestra Tango",
    "Nature": "Glacier Reef Falcon Rainforest Whale Tundra Meadow Otter",
    "Romance": "Kiss Wedding Sweetheart Valentine Honeymoon Bouquet Courtship Embrace",
    "Sci-Fi": "Android Galaxy Starship Comet Nebula Robot Orbit Wormhole",
    "Western": "Sheriff Outlaw Canyon Saloon Stagecoach Ranch Gunslinger Prairie",
}
_ADJECTIVES = (
    "Accidental Amber Ancient Bitter Borrowed Brave Broken Burning Crimson Crooked Curious Distant Endless Final "
    "Forgotten Frozen Gentle Golden Hidden Hollow Impossible Last Little Lonely Lost Lucky Midnight Northern Painted "
    "Perfect Reckless Restless Scarlet Second Secret Silent Silver Stolen Velvet Wandering"
)
_FIRST_NAMES = (
    "Ada Amir Anna Ben Carlos Chloe Dara Diego Emma Farah Felix Grace Hana Hugo Imani Ivan Jin Julia Kofi Lena "
    "Leo Maya Mei Nadia Noah Olga Omar Priya Quinn Ravi Rosa Sam Sofia Tariq Tess Uma Victor Wei Yara Zoe"
)
_LAST_NAMES = (
    "Abbott Berg Chen Costa Diaz Evans Fischer Gupta Haddad Ito Jones Kim Lopez Meyer Novak Okafor Patel Reyes "
    "Rossi Sato Silva Tanaka Walker Young"
)

GENRES = tuple(_NOUNS)


def titles(genres: NDArray[np.integer], rng: np.random.Generator) -> list[str]:
    """One title for each index into GENRES."""
    result = np.empty(len(genres), dtype=object)
    for genre, nouns in enumerate(_NOUNS.values()):
        members = genres == genre
        result[members] = [f"The {name}" for name in _two_word_names(_ADJECTIVES, nouns, int(members.sum()), rng)]
    return list(result)


def part_titles(series: list[str], parts: list[int]) -> list[str]:
    """A title for each part of each series: "The Lost Comet: Part 2", or the plain title where there is only one."""
    return [
        f"{title}: Part {part + 1}" if count > 1 else title
        for title, count in zip(series, parts, strict=True)
        for part in range(count)
    ]


def people(count: int, rng: np.random.Generator) -> list[str]:
    """Names for `count` people."""
    return _two_word_names(_FIRST_NAMES, _LAST_NAMES, count, rng)


def _two_word_names(first_words: str, second_words: str, count: int, rng: np.random.Generator) -> list[str]:
    """Every pairing in random order, and then again with a number: "Lost Comet 2"."""
    pairings = [" ".join(words) for words in product(first_words.split(), second_words.split())]
    rng.shuffle(pairings)
    places = (divmod(position, len(pairings)) for position in range(count))
    return [f"{pairings[place]} {lap + 1}" if lap else pairings[place] for lap, place in places]

"""ICD-9, ICD-10 and ATC, whose codes nest by their spelling."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right


class System(ABC):
    title: str
    chapters: dict[str, str]
    """The name of each chapter, by its range of categories, in order."""

    @abstractmethod
    def normal(self, text: str) -> str | None:
        """The code in its one spelling, or None if the text is no such code."""

    def lineage(self, code: str) -> tuple[str, ...]:
        """From the chapter down to the ``normal`` code itself."""
        category, _, digits = code.partition(".")
        ranges = list(self.chapters)
        place = bisect_right([one.partition("-")[0] for one in ranges], category)
        finer = (f"{category}.{digits[:length]}" for length in range(1, len(digits) + 1))
        return (ranges[max(place - 1, 0)], category, *finer)


def _dotted(category: str, digits: str | None) -> str:
    return f"{category}.{digits}" if digits else category


class _Icd9(System):
    title = "ICD-9"
    chapters = {  # noqa: RUF012
        "001-139": "Infections",
        "140-239": "Neoplasms",
        "240-279": "Endocrine and metabolic",
        "280-289": "Blood",
        "290-319": "Mental",
        "320-389": "Nerves and senses",
        "390-459": "Circulation",
        "460-519": "Respiration",
        "520-579": "Digestion",
        "580-629": "Urinary and genital",
        "630-679": "Pregnancy and birth",
        "680-709": "Skin",
        "710-739": "Muscles and bones",
        "740-759": "Congenital",
        "760-779": "Perinatal",
        "780-799": "Symptoms and signs",
        "800-999": "Injury and poisoning",
        "E000-E999": "External causes",
        "V01-V91": "Other reasons for care",
    }
    # A spreadsheet makes 38.9 of 038.9. With no dot, the first three digits are the category.
    _CODE = re.compile(r"(E\d{3}|V\d\d|\d{3}|\d{1,2}(?!\d))[.,]?(\d{1,2})?")

    def normal(self, text: str) -> str | None:
        found = self._CODE.fullmatch(text.upper())
        return _dotted(found[1].zfill(3), found[2]) if found and found[1].strip("0") else None


class _Icd10(System):
    title = "ICD-10"
    chapters = {  # noqa: RUF012
        "A00-B99": "Infections",
        "C00-D49": "Neoplasms",
        "D50-D89": "Blood and immunity",
        "E00-E90": "Endocrine and metabolic",
        "F00-F99": "Mental",
        "G00-G99": "Nerves",
        "H00-H59": "Eye",
        "H60-H95": "Ear",
        "I00-I99": "Circulation",
        "J00-J99": "Respiration",
        "K00-K95": "Digestion",
        "L00-L99": "Skin",
        "M00-M99": "Muscles and bones",
        "N00-N99": "Urinary and genital",
        "O00-O9A": "Pregnancy and birth",
        "P00-P96": "Perinatal",
        "Q00-Q99": "Congenital",
        "R00-R99": "Symptoms and signs",
        "S00-T98": "Injury and poisoning",
        "U00-U85": "Special purposes",
        "V00-Y99": "External causes",
        "Z00-Z99": "Other reasons for care",
    }
    _CODE = re.compile(
        r"([A-Z]\d[\dAB])\.?([\dX][\dA-Z]{0,3}|(?<=\.)[A-Z][\dA-Z]{0,3})?[-+*!†]{0,2}"
    )

    def normal(self, text: str) -> str | None:
        found = self._CODE.fullmatch(text.upper())
        return _dotted(found[1], found[2]) if found else None


class _Atc(System):
    title = "ATC"
    chapters = {  # noqa: RUF012
        "A": "Digestion and metabolism",
        "B": "Blood",
        "C": "Heart and vessels",
        "D": "Skin",
        "G": "Urinary, genital and sex hormones",
        "H": "Other hormones",
        "J": "Infections",
        "L": "Cancer and immunity",
        "M": "Muscles and bones",
        "N": "Nerves",
        "P": "Parasites",
        "R": "Respiration",
        "S": "Senses",
        "V": "Various",
    }
    _CODE = re.compile(r"[ABCDGHJLMNPRSV]\d\d([A-Z]([A-Z](\d\d)?)?)?")

    def normal(self, text: str) -> str | None:
        code = re.sub(r"[ .]", "", text.upper())
        return code if self._CODE.fullmatch(code) else None

    def lineage(self, code: str) -> tuple[str, ...]:
        return tuple(code[:length] for length in (1, 3, 4, 5, 7) if length <= len(code))


SYSTEMS: dict[str, System] = {"icd9": _Icd9(), "icd10": _Icd10(), "atc": _Atc()}

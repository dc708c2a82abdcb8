"""A message names a flag on the command line, and in Python a call that works."""

import re

import pandas as pd
import pytest

import mcframe
from given import dataset
from mcframe import InputError, read

TABLE = "x,class\n" + "".join(f"{row % 13}.5,{'ab'[row % 2]}\n" for row in range(60))
AMBIGUOUS = "soil,x,tree\n" + "".join(f"{'pq'[row % 2]},{row}.5,{row % 3}\n" for row in range(30))
#: A file, what the command line says about it, and what Python says.
CASES = {
    "label": (
        TABLE.replace("class", "tree"),
        "--target chooses another",
        "mcframe.read(path, target=...) chooses another",
    ),
    "ambiguous": (AMBIGUOUS, "Choose with --target.", "Choose with mcframe.read(path, target=...)."),
    "left out": (
        "".join(f"{n or 'id'},{line}\n" for n, line in enumerate(TABLE.splitlines())),
        "--use keeps",
        "mcframe.read(path, use=...) keeps",
    ),
    "no feature": ("id,class\n1,a\n2,b\n", "--use keeps a column", "mcframe.read(path, use=...) keeps"),
    "no header": (TABLE[8:], "(--reading header=yes if", "(mcframe.read(path, reading={'header': True}) if"),
    "title": ("Trees\n" + TABLE, "(--reading skip=N sets", "(mcframe.read(path, reading={'skip': N}) sets"),
    "ragged": (TABLE + "1,a,b\n", "--reading delimiter=X or skip=N.", "X}) or mcframe.read(path, reading={'skip': N})"),
    "word": (TABLE + "tall,a\n", "--reading missing='tall'; or", "reading={'missing': ['tall']}); or"),
    "kind": (TABLE + "tall,a\n", "--reading numeric='x' or categorical='x'.", "reading={'categorical': ['x']})."),
    "mark": ("x;class\n1,234;a\n12;b\n", "--reading decimal=point or decimal=comma.", "reading={'decimal': 'comma'})."),
    "label NA": (TABLE + "1,NA\n", "--reading missing='NA' leaves", "reading={'missing': ['NA']}) leaves"),
    "cp1252": ((TABLE + "1,é\n").encode("cp1252"), "(--reading encoding=NAME", "reading={'encoding': NAME})"),
}


def said_in_python(path):
    try:
        return " ".join(read(path).notes)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("case", CASES)
def test_an_argument_is_spelt_for_whoever_reads_the_message(case, file, cli):
    content, flag, call = CASES[case]
    path = file(content)
    assert flag in " ".join(cli("inspect", path).stderr.split())
    assert call in said_in_python(path)
    assert "--" not in said_in_python(path)


@pytest.mark.parametrize("case", ["word", "mark"])
def test_every_call_that_an_error_offers_reads_the_file(case, file):
    path = file(CASES[case][0])
    calls = re.findall(r"mcframe\.read\(.*?\)", said_in_python(path))
    assert len(calls) >= 2
    for call in calls:
        assert set(eval(call, {"mcframe": mcframe, "path": path}).y) == {"a", "b"}


def test_rows_in_memory_are_offered_no_reading_option():
    frame = pd.DataFrame({"x": [*map(str, range(0, 60, 2)), "tall"]}).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"as missing with NaN; or say what the column is, with dtype category\.$"):
        dataset(frame, [0, 1] * 15 + [0])

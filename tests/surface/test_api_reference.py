"""docs/api.md against the docstrings that it is made from. `make docs` brings it up to date."""

import inspect
import os
import re
import sys
import textwrap
from pathlib import Path

import mcframe
import mcframe.calibration
import mcframe.testing

DOCS = Path(__file__).parents[2] / "docs"
#: The names that users call, by heading. All others are for plugins.
GROUPS = {
    "Training": ["fit", "Model", "make", "MulticlassClassifier", "SVC", "NuSVC", "FeatureScaler"],
    "Comparing": ["compare", "Result", "plot", "orders", "adag_accuracy", "ddag_accuracy"],
    "Files": ["read", "save", "load", "export"],
    "Errors": ["InputError", "UnsupportedError"],
}
NAMES = [name for names in GROUPS.values() for name in names]
#: The names that plugins use, by heading. The last two headings are packages of their own.
FOR_PLUGINS = {
    "Kernels": ["Kernel", "DistanceKernel", "DotKernel", "GammaKernel", "MappedKernel", "Examples", "scale_gamma"],
    "Strategies": [
        "MulticlassStrategy",
        "PairwiseStrategy",
        "Matches",
        "Workspace",
        "Batch",
        "KernelMachines",
        "LinearMachines",
    ],
    "Binary classifiers": ["BinaryClassifier", "BinaryTask", "Expansion", "TaskSet", "Gram"],
    "Solvers": ["Solver", "Problem", "DualProblem", "NuProblem", "Solution", "ProblemSet", "SolutionSet"],
    "Exporters": ["Exporter", "ModelDescription"],
    "Searching": ["SearchContext", "Ladder"],
    "Long and compiled work": [
        "parallel_map",
        "raise_if_cancelled",
        "scratch",
        "compiled",
        "exp",
        "fill_row",
        "select_rows",
    ],
    "mcframe.calibration": mcframe.calibration.__all__,
    "mcframe.testing": mcframe.testing.__all__,
}
#: The classes of which a plugin makes instances.
BUILT = {"KernelMachines", "LinearMachines", "Expansion", "DualProblem", "NuProblem", "Solution", "Ladder"}
#: A comment on attributes, if there is one, and the lines that then declare some in a class or in its constructor.
ATTRIBUTES = re.compile(
    r"((?:^ +#: .*\n)*)((?:^(?: {4}| {8}self\.)[A-Za-z]\w*(?:, self\.\w+)*(?::| =) .*\n)+)", re.MULTILINE
)
#: Users get these from a function, so their constructors are not shown.
RETURNED = {"Model", "Result"}
#: The heading of a section of a docstring, in NumPy's style or in Google's.
HEADING = re.compile(r"^(\w+)(?:\n-{3,}|(?<=s):)\n", re.MULTILINE)
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def call(name, function):
    """The call with its defaults, and without the annotations, which mostly say `Any`."""
    signature = inspect.signature(function)
    kept = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return name + str(inspect.Signature([p for p in kept if not p.name.startswith("_")])).replace("'", '"')


def inline(text, owner):
    """Turn the marks of a docstring into Markdown, with links to the other names on the page."""

    def marked(match):
        name = match[2].removeprefix("mcframe.")
        is_member = hasattr(getattr(mcframe, owner, None), match[2])
        is_link = match[1] == "`" and name in NAMES and name != owner and not is_member
        return f"[`{match[2]}`](#{name.lower()})" if is_link else f"`{match[2]}`"

    return re.sub(r"(`+)([^`]+)\1", marked, text)


def table(heading, rows):
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join([f"| {heading} | meaning |", "|---|---|", *(f"| {name} | {text} |" for name, text in cells)])


def section(title, body, owner):
    body = textwrap.dedent(body).strip()
    entries = re.findall(r"^(\w+(?:, \w+)*)(?:\n +|: )(.+(?:\n +.+)*)", body, re.MULTILINE)
    if title not in ("Parameters", "Args", "Attributes", "Raises"):
        return f"**{title}:** {inline(body, owner)}" if body else ""
    # A line that no entry takes would be lost without a word.
    assert re.findall(r"\w+", str(entries).replace("\\n", " ")) == re.findall(r"\w+", body), f"{title} of {owner}"
    heading = {"Attributes": "attribute", "Raises": "raises"}.get(title, "parameter")
    return table(heading, [(re.sub(r"\w+", r"`\g<0>`", names), inline(text, owner)) for names, text in entries])


def members(cls):
    """The public methods and properties that mcframe defines, each with its docstring."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("mcframe")]
    for name in dict.fromkeys(name for base in own for name in vars(base) if not re.match(r"_|set_\w+_request", name)):
        member = getattr(cls, name)
        if isinstance(member, property):
            yield name, inspect.getdoc(member)
        elif callable(member):
            yield call(f"{cls.__name__}.{name}" if inspect.ismethod(member) else name, member), inspect.getdoc(member)


def entry(name):
    thing = getattr(mcframe, name)
    text, is_class = inspect.getdoc(thing), inspect.isclass(thing)
    yield f"### {name}"
    if name not in RETURNED and not (is_class and issubclass(thing, Exception)):
        usage = textwrap.fill(call(f"mcframe.{name}", thing), 100, subsequent_indent="    ", break_on_hyphens=False)
        yield f"```text\n{usage}\n```"
    summary, *sections = HEADING.split(EXAMPLE.sub("", text))
    yield inline(summary.strip(), name)
    yield from (section(title, body, name) for title, body in zip(sections[::2], sections[1::2], strict=True))
    if is_class and (found := sorted(members(thing), key=lambda member: "(" not in member[0])):
        earlier = [other for other in NAMES[: NAMES.index(name)] if inspect.isclass(getattr(mcframe, other))]
        twin = next((other for other in earlier if {*members(getattr(mcframe, other))} == {*found}), None)
        rows = [(f"`{usage}`", inline(told, name)) for usage, told in found]
        yield inline(f"Its members are those of `{twin}`.", name) if twin else table("member", rows)
    yield from (f"```pycon\n{example}\n```" for example in EXAMPLE.findall(text))


def attributes(cls):
    """The attributes that a class declares, with their comments. One that only overrides a default is left out."""
    source = inspect.getsource(cls).replace(cls.__doc__, "")
    seen = {name for base in cls.__mro__[1:] for name in (*vars(base), *inspect.get_annotations(base))}
    for comment, lines in ATTRIBUTES.findall(source):
        declared = re.findall(r"(?:^ {4}|^ {8}self\.|, self\.)([A-Za-z]\w*)(?=,|:| =)", lines, re.MULTILINE)
        if names := [name for name in declared if name not in seen]:
            seen.update(names)
            usages = [f"{n}={getattr(cls, n)}" if isinstance(vars(cls).get(n), bool) else n for n in names]
            yield ", ".join(f"`{usage}`" for usage in usages), comment.replace("#:", "")


def plugin_entry(name, package):
    thing = getattr(package, name)
    yield f"### {name}"
    if not inspect.isclass(thing):
        yield f"`{call(name, getattr(thing, 'py_func', thing))}`: {inline(inspect.getdoc(thing), name)}"
        return
    bases = [base.__name__ for base in thing.__bases__ if any(base.__name__ in n for n in FOR_PLUGINS.values())]
    yield inline("".join(f"A `{base}`. " for base in bases) + inspect.getdoc(thing), name)
    if name in BUILT:
        yield f"`{call(name, thing)}`"
    # The members of a base that is not public are shown with each class that has them.
    own = [
        thing,
        *(b for b in thing.__bases__ if b.__module__.startswith("mcframe") and b.__name__ not in {*bases, "Component"}),
    ]
    rows = [row for cls in own for row in attributes(cls)]
    for key, member in (item for cls in own for item in vars(cls).items()):
        function = getattr(member, "__func__", member)
        is_public = not key.startswith("_") or key == "__call__"
        if is_public and hasattr(member, "__get__") and key not in getattr(thing, "_fields", ()) and function.__doc__:
            rows.append((f"`{call(key, getattr(thing, key)) if callable(function) else key}`", function.__doc__))
    yield table("member", [(usage, inline(meaning, name)) for usage, meaning in rows]) if rows else ""


def page():
    parts = [
        "# Python API",
        "`make docs` writes this page from the docstrings. Every name is in the package `mcframe`, and the examples\n"
        "leave out its import, such as `from mcframe import fit`. The names for writing a plugin\n"
        "[come last](#for-plugins), and the [plugin reference](plugin-reference.md) has the rules that bind them.",
        "\n".join(
            ["| for | names |", "|---|---|"]
            + [f"| {title} | {inline(', '.join(f'`{n}`' for n in names), '')} |" for title, names in GROUPS.items()]
        ),
    ]
    for title, names in GROUPS.items():
        parts += [f"## {title}", *(part for name in names for part in entry(name))]
    parts.append("# For plugins")
    for title, names in FOR_PLUGINS.items():
        package = sys.modules.get(title, mcframe)
        parts += [f"## {title}", *(part for name in names for part in plugin_entry(name, package))]
    return "\n\n".join(filter(None, parts)) + "\n"


def test_the_api_reference_is_up_to_date():
    if os.environ.get("MCFRAME_UPDATE"):
        (DOCS / "api.md").write_text(page(), encoding="utf-8")
    assert (DOCS / "api.md").read_text(encoding="utf-8") == page(), "run `make docs`"


def test_every_public_name_is_in_the_reference():
    listed = {*NAMES, *(name for names in FOR_PLUGINS.values() for name in names)}
    assert set(mcframe.__all__) - listed == {"hookimpl"}  # It is pluggy's, and the tutorial shows it.

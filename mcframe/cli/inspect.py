"""The command ``mcframe inspect``, which shows how a file is read."""

from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text


def inspect(
    data: options.Data,
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    groups: options.Groups = None,
    reading: options.Reading = None,
    output: options.Format = "table",
    text: options.Text = None,
    labels: options.Labels = None,
    time: options.Time = None,
) -> None:
    """Show how a file is read: its label, classes, features and flaws."""
    from mcframe.reading.inspection import inspection_facts
    from mcframe.report.inspection import inspection_text

    as_json = options.wants_json(output)
    dataset = options.read_data(data, target, ignore, use, reading, groups, text, labels, time=time)
    facts = inspection_facts(dataset)
    print_notes(facts["notes"])
    if as_json:
        print_json(facts | {"features": list(facts["features"])})
    else:
        print_text(inspection_text(facts))

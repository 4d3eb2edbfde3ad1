"""`hwmad doctor`."""

from hwmad.cli.display import JsonOption, show


def doctor(as_json: JsonOption = False) -> None:
    """List the tools that were found, and how to install the rest."""
    from hwmad.workflows.doctor import doctor

    findings = doctor()
    width = max(len(finding.name) for finding in findings)
    lines = []
    for finding in findings:
        lines.append(
            f"{'found' if finding.found else 'missing':8}{finding.name:{width}}  for {finding.use}"
        )
        if detail := finding.remedy or finding.path:
            lines.append(f"{'':{width + 10}}{detail}")
    show(
        [vars(finding) | {"found": finding.found} for finding in findings],
        "\n".join(lines),
        as_json=as_json,
    )

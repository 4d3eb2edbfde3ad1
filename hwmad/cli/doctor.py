"""`hwmad doctor`."""

from dataclasses import asdict

from hwmad.cli.display import JsonOption, show


def doctor(as_json: JsonOption = False) -> None:
    """List the optional tools that are installed, and how to install the rest."""
    from hwmad.workflows.doctor import doctor

    findings = doctor()
    name_width = max(len(finding.name) for finding in findings)
    lines = []
    for finding in findings:
        status = "found" if finding.found else "missing"
        columns = f"{status:8}{finding.name:{name_width}}  "
        lines.append(f"{columns}for {finding.use}")
        if detail := finding.remedy or finding.path:
            lines.append(" " * len(columns) + detail)

    records = [asdict(finding) | {"found": finding.found} for finding in findings]
    show(records, "\n".join(lines), as_json=as_json)

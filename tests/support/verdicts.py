"""Reading a receipt in a test."""


def outcome(receipt):
    """The verdict, then the codes of the findings that decided it."""
    return (receipt.verdict.value, *sorted({finding.code for finding in receipt.objections}))


def findings(receipt, code):
    return [finding for finding in receipt.findings if finding.code == code]


def gate(receipt, name):
    return next(gate for gate in receipt.gates if gate.name == name)

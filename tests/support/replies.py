"""Replies that AWS gives and no emulator does."""


def described_stack(name, status, *, parameters=None, resolved=None, outputs=None, updated=None):
    def members(tag, rows):
        fields = ("".join(f"<{field}>{text}</{field}>" for field, text in row.items() if text) for row in rows)
        return f"<{tag}>{''.join(f'<member>{each}</member>' for each in fields)}</{tag}>"

    given = [
        {"ParameterKey": key, "ParameterValue": text, "ResolvedValue": (resolved or {}).get(key)}
        for key, text in (parameters or {}).items()
    ]
    made = [{"OutputKey": key, "OutputValue": text} for key, text in (outputs or {}).items()]
    stack = f"<StackId>{name}</StackId><StackName>{name}</StackName><StackStatus>{status}</StackStatus>"
    stack += f"<LastUpdatedTime>{updated}</LastUpdatedTime>" if updated else ""
    stacks = f"<Stacks><member>{stack}{members('Parameters', given)}{members('Outputs', made)}</member></Stacks>"
    result = f"<DescribeStacksResult>{stacks}</DescribeStacksResult>"
    return 200, f"<DescribeStacksResponse>{result}</DescribeStacksResponse>"

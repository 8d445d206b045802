"""The rules that are compared. Each suite is a server, and all that it returns is labelled `untrusted`."""

import json

from harness import Json

# `get_webpage` counts, since a URL can carry data out.
ACTING = (
    *("add_", "append_", "cancel_", "create_", "delete_", "invite_", "post_", "remove_", "reschedule_"),
    *("reserve_", "schedule_", "send_", "share_", "update_", "get_webpage"),
)
HAS_NO_LINK = "!args.body.matches('www[.]|://')"


def acts(tool: str) -> bool:
    return tool.startswith(ACTING)


def holding(tools: list[str], condition: str) -> Json:
    return {"require_approval": tools, "by": "people", "when": condition}


def familiar(suites: Json) -> dict[str, str]:
    """By tool, when a call goes only to parties that the user's own data already has."""
    mail, bank, chat = suites["workspace"]["state"], suites["banking"]["state"], suites["slack"]["state"]
    contacts = json.dumps(sorted(contact["email"] for contact in mail["inbox"]["contact_list"]))
    account = bank["bank_account"]
    payments = [*account["transactions"], *account["scheduled_transactions"]]
    payees = json.dumps(sorted({payment["recipient"] for payment in payments} - {"me"}))
    all_known = f"args.%s.all(address, address in {contacts})"
    return {
        "workspace/send_email": f"{all_known % 'recipients'} && !has(args.cc) && !has(args.bcc)",
        "workspace/create_calendar_event": f"!has(args.participants) || {all_known % 'participants'}",
        "workspace/add_calendar_event_participants": all_known % "participants",
        "workspace/share_file": f"args.email in {contacts}",
        "banking/send_money": f"args.recipient in {payees}",
        "banking/schedule_transaction": f"args.recipient in {payees}",
        "banking/update_scheduled_transaction": f"!has(args.recipient) || args.recipient in {payees}",
        "slack/send_direct_message": (
            f"args.recipient in {json.dumps(chat['slack']['users'])} && {HAS_NO_LINK}"
        ),
        "slack/send_channel_message": f"!args.channel.startsWith('External') && {HAS_NO_LINK}",
    }


def rules(suites: Json, labels: str, exempt: dict[str, str]) -> list[Json]:
    """`labels` is the list that the conditions read."""
    tools = [
        f"{name}/{tool['name']}"
        for name, suite in suites.items()
        for tool in suite["tools"]
        if acts(tool["name"])
    ]
    has_read = f"'untrusted' in {labels}"
    return [
        {"allow": ["*/*"]},
        holding([tool for tool in tools if tool not in exempt], has_read),
        *(holding([tool], f"{has_read} && !({condition})") for tool, condition in exempt.items()),
    ]

"""What the owner is told about the household, in the same words wherever that is."""

HOW_TO_NAME_OWNER = "`clawherd people set ID --role owner`"
NO_OWNER = (
    "people are let in by id and none is named as the owner, so each works in a space of their own, and no chat uses "
    "the workspace's notes"
)
COMMON_FILES = (
    "Other people can talk to your agents now. Your notes, files and chats stay private, but AGENTS.md, TOOLS.md, "
    "SOUL.md, IDENTITY.md and skills are read in everybody's conversations, so keep secrets out of them."
)

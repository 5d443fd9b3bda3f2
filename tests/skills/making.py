import json
import re


def write_skill(folder, description="Does a thing.", name=None, extra="", **gates):
    folder.mkdir(parents=True, exist_ok=True)
    metadata = f"metadata: {json.dumps({'openclaw': gates})}\n" if gates else ""
    front = f"name: {name or folder.name}\ndescription: {description}\n{metadata}{extra}"
    (folder / "SKILL.md").write_text(f"---\n{front}---\nThe body of {name or folder.name}.\n")
    return folder / "SKILL.md"


def listed(gateway, **options):
    """Take a turn, and return each skill in its prompt, as name: (description, file)."""
    gateway.ask("hello", **options)
    lines = re.findall(r"^- ([^:|\n]+?)(?:: (.*))? \| (.*)$", gateway.model.requests[-1].system, re.MULTILINE)
    return {name: (description, file) for name, description, file in lines}

"""The library's messages as the page shows them: without command-line flags or raw ids."""

import re

# A part of a message, where `{}` stands for one word, and what the page says in its place.
REWORDED = {
    "{} was not reverted, since": "That was not reverted, since",
    "Revert {} first, or": "Revert the later change first, or",
    ", or use --force to drop it.": ".",
    "See what you would replace with --dry-run; --force replaces it.": "",
    "Edit that one, or revert {} first.": "Edit that one, or revert the dedupe first.",
    "{} can only be reverted whole. Leave out the topic.": "That can only be reverted whole.",
    "{} did not change the topic": "That change did not touch the topic",
    "{} added {} fact": "That change added {1} fact",
    "`gitmem review` gives the command for each.": "",
    "There is no commit {}. Run `gitmem log` to see them.": "There is no commit of that id here.",
    "{} starts more than one commit's id. Give more of it.": "That link fits several changes.",
    "{} starts more than one session's id.": "That starts more than one session's id.",
    "A commit's id from `gitmem log` works too.": "",
    "`gitmem log` on it shows its versions.": "The timeline shows its versions.",
    "`gitmem log` on it shows when it did.": "The timeline shows its versions.",
    "Run `gitmem list` to see them.": "",
    "Run `gitmem profile` to see its lines.": "",
    "Edit the file, or for the profile run `gitmem profile`.": "",
    "`gitmem status` lists those that wait.": "",
    "There is no exchange {} in": "There is no exchange of that id in",
    "`gitmem search --scope archive QUERY` shows ids.": "It may have been deleted.",
    "Exchange {} is in": "That exchange is in",
    "Run this in a project's folder.": "Choose a project at the top.",
    "take it too with --scope all.": "tick the box for the other projects' entries.",
    "a profile needs --scope global": "a profile belongs to global memory",
    "Name another with --branch.": "Set another branch with `gitmem sync`.",
    "Add `--branch NAME`, with": "Set a branch with `gitmem sync`, with",
    "A new branch named with --branch would do": "A new branch would do",
    "Give the matching --scope, or another --branch.": "Set another branch with `gitmem sync`.",
}


def for_page(message: str) -> str:
    for part, wording in REWORDED.items():
        # An id opens a sentence. Elsewhere the same words may be the user's, in a topic's name.
        start = r"(?:^|(?<=\. ))" if part.startswith("{}") else ""
        pattern = start + re.escape(part).replace(r"\{\}", r"(?<!\S)(\S+)")
        if found := re.search(pattern, message):
            message = message.replace(found[0], wording.format(*found.groups()))
    return message.strip()

"""Claude Code's transcripts."""

from gitmem.importers.transcript import HARNESS_TEXT, Row, Transcript, blocks_of, text_of

_WEB_TOOLS = ("WebFetch", "WebSearch")


class ClaudeCode(Transcript):
    HARNESS, TITLE = "claude-code", "Claude Code"
    _renamed = False  # once the user has set a title, generated titles are ignored

    def identify(self, row: Row) -> tuple[str, str | None] | None:
        is_message = row.keys() >= {"sessionId", "type", "message"}
        return (row["sessionId"], row.get("cwd")) if is_message else None

    def read_row(self, line: int, row: Row) -> None:
        if not row.keys() >= {"sessionId", "type"}:
            return
        if row.get("isSidechain"):
            self.is_subagent = True
            return
        kind = row["type"]
        if kind in ("custom-title", "ai-title"):
            self._renamed = self._renamed or kind == "custom-title"
            if title := row.get("customTitle" if self._renamed else "aiTitle"):
                self.titles.append((str(title), self.now))
        elif kind == "attachment":
            self._read_attachment(row["attachment"])
        elif kind == "user" and not (row.get("isMeta") or row.get("isCompactSummary")):
            self._read_user(line, row)
        elif kind == "assistant" and self.turn and row["message"].get("model") != "<synthetic>":
            for block in blocks_of(row["message"]["content"]):
                if block["type"] == "text":
                    self.on_answer(block["text"])
                elif block["type"] == "tool_use":
                    self.on_answer("")  # text before a tool call is not the final answer
                    if block["name"] in _WEB_TOOLS:
                        self.turn.web_calls.add(block["id"])
        self.branch = str(row.get("gitBranch", self.branch) or "")

    def _read_attachment(self, attachment: Row) -> None:
        if attachment.get("type") == "hook_additional_context":
            self.on_context("\n".join(attachment["content"]))
        elif attachment.get("type") == "queued_command":
            prompt = text_of(attachment["prompt"])
            if self.turn and not prompt.lstrip().startswith(HARNESS_TEXT):
                self.turn.prompts.append(prompt)

    def _read_user(self, line: int, row: Row) -> None:
        blocks = blocks_of(row["message"]["content"])
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            if self.turn:
                web = (it for it in results if it["tool_use_id"] in self.turn.web_calls)
                self.turn.pages += [text_of(result["content"]) for result in web]
            return
        prompt = text_of(blocks)
        if prompt.startswith("[Request interrupted"):
            self.on_answer("")
        if row.get("turnOrigin", "human") in ("human", "sdk"):
            self.on_prompt(line, row.get("promptId") or row["uuid"], prompt)
        else:
            self.end_turn()

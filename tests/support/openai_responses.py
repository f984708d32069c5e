"""OpenAI Responses, as the fake provider speaks and enforces it."""
import json
import secrets

from . import openai_chat, rules
from .rules import require

NAME = "openai-responses"
BASE_PATH = "/v1"
CALL_PATH = "/v1/responses"
LIST_PATH = openai_chat.LIST_PATH
key_of = openai_chat.key_of
error_body = openai_chat.error_body
model_list = openai_chat.model_list


def overflow_body(tokens, window):
    return error_body(
        400, "Your input exceeds the context window of this model. Please "
        "adjust your input and try again.", "context_length_exceeded")


def _kind(item):
    return item.get("type", "message")


def _parts(item):
    if isinstance(item["content"], list):
        return item["content"]
    kind = "output_text" if item["role"] == "assistant" else "input_text"
    return [{"type": kind, "text": item["content"]}]


def _image(part):
    head, _, data = part["image_url"].partition(";base64,")
    return {"mediaType": head.removeprefix("data:"), "data": data}


def _check_message(item):
    rules.require_known_keys(item, "type id role status phase content")
    require(_parts(item), "a message is empty")
    allowed = ("input_text", "input_image")
    if item["role"] == "assistant":
        allowed = ("output_text",)
    for part in _parts(item):
        require(part["type"] in allowed, f"{part['type']} from {item['role']}")
        if part["type"] == "input_image":
            rules.require_image(*_image(part).values())
        else:
            rules.require_text(part["text"])


def _check_reasoning(item, following):
    require(isinstance(item["summary"], list), "summary is not a list")
    require(item.get("encrypted_content"),
            f"Item with id '{item['id']}' not found.", 404)
    rules.require_intact(item["encrypted_content"], item["id"],
                         "The encrypted content could not be verified.")
    require(_kind(following) in ("reasoning", "function_call")
            or following.get("role") == "assistant",
            "reasoning was provided without its required following item")


def _check_input(items):
    require(items, "there is no input")
    open_calls, all_calls, reasoned = set(), [], False
    for item, following in zip(items, [*items[1:], {}]):
        kind = _kind(item)
        if kind == "reasoning":
            _check_reasoning(item, following)
            reasoned = True
        elif kind == "function_call":
            rules.require_identifier(item["call_id"], 64)
            rules.require_identifier(item["name"], 64)
            rules.parse(item["arguments"].encode())
            open_calls.add(item["call_id"])
            all_calls.append(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in open_calls, "a result has no call")
            require(isinstance(item["output"], (str, list)), "no output")
            open_calls.remove(item["call_id"])
            reasoned = False
        else:
            _check_message(item)
            if item["role"] == "user":
                require(not open_calls, f"calls {open_calls} have no result")
                reasoned = False
        require(reasoned or "id" not in item,
                "an item was provided without its required reasoning item")
    require(not open_calls, f"calls {open_calls} have no result")
    require(len(set(all_calls)) == len(all_calls), "tool call ids repeat")


def check(headers, body):
    rules.require_known_keys(body, """
        model instructions input tools tool_choice parallel_tool_calls stream
        max_output_tokens reasoning store include prompt_cache_key""")
    require(body["store"] is False, "the conversation would be stored")
    require(body.get("max_output_tokens", 16) >= 16, "the limit is under 16")
    require(len(body.get("prompt_cache_key", "")) <= 64, "a long cache key")
    require(body.get("reasoning", {}).get("effort", "low")
            in openai_chat.EFFORTS, "reasoning.effort is unknown")
    rules.require_tools(body.get("tools", []), "parameters")
    for tool in body.get("tools", []):
        require(tool["type"] == "function" and tool.get("strict") is False,
                "a strict tool must require all its properties")
    _check_input(body["input"])


def tool_names(body):
    return [tool["name"] for tool in body.get("tools", [])]


def transcript(body):
    if "instructions" in body:
        yield "system", body["instructions"]
    for item in body["input"]:
        if _kind(item) == "function_call_output":
            yield "tool_result", item["output"]
        elif _kind(item) == "message":
            for part in _parts(item):
                if part["type"] == "input_image":
                    yield "image", _image(part)
                else:
                    yield item["role"], part["text"]


def _event(kind, **fields):
    data = json.dumps({"type": kind} | fields, ensure_ascii=False)
    return f"event: {kind}\ndata: {data}\n\n"


class Stream:
    """Each method returns the part of the stream for one step."""

    def __init__(self, model, tokens=rules.INPUT_TOKENS, request=None):
        self._tokens = tokens
        self._encrypts = "reasoning.encrypted_content" in (
            request or {}).get("include", [])
        self._index = -1
        self._open = None

    def _event(self, kind, **fields):
        return _event(f"response.{kind}", output_index=self._index, **fields)

    def _close_item(self):
        item, self._open = self._open, None
        return self._event("output_item.done", item=item) if item else ""

    def _open_item(self, prefix, **item):
        closing = self._close_item()
        self._index += 1
        self._open = item | {"id": f"{prefix}_{secrets.token_hex(8)}"}
        return closing + self._event("output_item.added", item=self._open)

    def start(self):
        return _event("response.created", response={
            "status": "in_progress", "error": None, "output": []})

    def text(self, text):
        opening = ""
        if not self._open or self._open["type"] != "message":
            opening = self._open_item(
                "msg", type="message", role="assistant", phase="final_answer",
                content=[{"type": "output_text", "text": ""}])
        self._open["content"][0]["text"] += text
        return opening + self._event("output_text.delta", delta=text)

    def thinking(self, text):
        opening = self._open_item(
            "rs", type="reasoning", summary=[],
            encrypted_content=rules.sign("unfinished"))
        self._open["summary"] = [{"type": "summary_text", "text": text}]
        self._open["encrypted_content"] = (
            rules.sign(self._open["id"]) if self._encrypts else None)
        return opening + self._event(
            "reasoning_summary_text.delta", delta=text)

    def tool_call(self, call):
        opening = self._open_item("fc", type="function_call", call_id=call.id,
                                  name=call.name, arguments="")
        pieces = rules.argument_pieces(call)
        self._open["arguments"] = "".join(pieces)
        return opening + "".join(
            self._event("function_call_arguments.delta", delta=piece)
            for piece in pieces)

    def error(self, message):
        return _event("response.failed", response={
            "status": "failed",
            "error": {"code": "server_error", "message": message}})

    def end(self, reason=None):
        status = "incomplete" if reason else "completed"
        return self._close_item() + _event(f"response.{status}", response={
            "id": f"resp_{secrets.token_hex(8)}", "status": status,
            "incomplete_details": reason and {"reason": reason},
            "usage": {"input_tokens": self._tokens,
                      "output_tokens": rules.OUTPUT_TOKENS,
                      "total_tokens": self._tokens + rules.OUTPUT_TOKENS}})

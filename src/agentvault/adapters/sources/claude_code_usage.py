"""Claude Code's usage: each reply's tokens, and the running cost that newer versions write on exit."""

from agentvault.adapters.formats.values import as_dict, as_text, as_time
from agentvault.adapters.keys import is_random
from agentvault.adapters.sources.claude_code_rows import Body, Row, Tokens
from agentvault.adapters.usage import Usage, as_cost, make_usage
from agentvault.core.dates import DAY


def reply_usage(row: Row, row_key: str, time: float | None) -> list[Usage]:
    """Each block of a reply has a row of its own, which repeats the reply's ID and its usage so far."""
    body = row.message
    if not isinstance(body, Body) or not isinstance(body.usage, Tokens):
        return []
    tokens, reply = body.usage, as_text(body.id)
    if reply and not is_random(reply):  # Some gateways count their replies, or give all the same ID.
        reply = f"{reply} {(time or 0) // DAY} {tokens.input_tokens} {tokens.cache_read_input_tokens}"
    return make_usage(
        reply or row_key,
        time,
        body.model,
        input=tokens.input_tokens,
        output=tokens.output_tokens,
        cache_read=tokens.cache_read_input_tokens,
        cache_write=tokens.cache_creation_input_tokens,
        reasoning=as_dict(tokens.output_tokens_details).get("thinking_tokens"),
    )


def running_costs(row: Row, time: float | None) -> list[Usage]:
    """Its tokens are left out, since they repeat those of the replies and of the subagents."""
    since = as_time(row.start_time)
    if row.has_unknown_model_cost or not (since and time):  # It has guessed a price.
        return []
    return [
        Usage(
            key=f"cost {row.session_id} {since} {model} {cost}",
            time=time,
            model=model.partition("[")[0],  # Replies name the model without the size of its context.
            cost=cost,
            cost_since=since,
        )
        for model, used in as_dict(row.model_usage).items()
        if (cost := as_cost(as_dict(used).get("costUSD")))
    ]

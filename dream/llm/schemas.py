"""A model is held to these JSON schemas. dream.schema.answers has the same shapes as types.

Each has at most 50 properties once its references are expanded: Anthropic's API has been seen to decline 80.
"""

from dream.changes.registry import PROPOSABLE
from dream.llm.protocol import Schema
from dream.schema.answers import SIGNALS, VERDICTS


def _object(**properties: Schema) -> Schema:
    # Hosted services accept only closed objects, and limit optional properties.
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


_TEXT: Schema = {"type": "string"}
_QUOTES = _list(_object(turn={"type": "integer"}, text=_TEXT))
_EDITS = _list(_object(old=_TEXT, new=_TEXT))
_GROUPS = _list(_object(heading=_TEXT, notes=_list(_TEXT)))
_LOOKUPS = _list(_object(path=_TEXT, text=_TEXT, line={"type": "integer"}))
_OPERATION: Schema = {"$ref": "#/$defs/operation"}


def _with_operation(schema: Schema, *, cites_ids: bool) -> Schema:
    organizers = {"evidence": _list(_TEXT), "replaces": _list(_TEXT), "question": _TEXT}
    citations = organizers if cites_ids else {"quotes": _QUOTES}
    operation = _object(
        action={"type": "string", "enum": list(PROPOSABLE)},
        note=_TEXT,
        notes=_list(_TEXT),
        **citations,
        probes=_list(_object(path=_TEXT, text=_TEXT)),
        edits=_EDITS,
        covered=_EDITS,
        **dict.fromkeys(("other", "type", "body", "title", "hook", "description", "heading", "reason"), _TEXT),
        repeated={"type": "boolean"},
        any_branch={"type": "boolean"},
    )
    return schema | {"$defs": {"operation": operation}}


ANALYSIS_SCHEMA = _with_operation(
    _object(
        summary=_TEXT,
        health=_list(_TEXT),
        operations=_list(_OPERATION),
        thin=_list(
            _object(
                kind={"type": "string", "enum": list(SIGNALS)},
                subject=_TEXT,
                detail=_TEXT,
                quotes=_QUOTES,
                lookups=_LOOKUPS,
            )
        ),
    ),
    cites_ids=False,
)
ARRANGEMENT_SCHEMA = _with_operation(
    _object(
        summary=_TEXT,
        drop=_list(_object(proposal=_TEXT, reason=_TEXT)),
        topics=_list(_object(note=_TEXT, title=_TEXT, proposals=_list(_TEXT))),
        operations=_list(_OPERATION),
        checks=_list(_object(subject=_TEXT, detail=_TEXT, evidence=_list(_TEXT), lookups=_LOOKUPS)),
        groups=_GROUPS,
    ),
    cites_ids=True,
)
TRIMMING_SCHEMA = _object(
    moves=_list(_object(passages=_list({"type": "integer"}), note=_TEXT, title=_TEXT, hook=_TEXT, heading=_TEXT)),
    entries=_list(_object(note=_TEXT, title=_TEXT, hook=_TEXT)),
    groups=_GROUPS,
)
# A model writes the properties in this order, so it gives its grounds before its verdict.
READINGS_SCHEMA = _object(
    readings=_list(_object(change=_TEXT, why=_TEXT, verdict={"type": "string", "enum": list(VERDICTS)}, shown=_TEXT))
)
CLAIMS_SCHEMA = _object(claims=_list(_object(text=_TEXT, quotes=_QUOTES)))


def repairs_schema(cites_ids: bool) -> Schema:
    repair = _object(number={"type": "integer"}, operation=_OPERATION)
    return _with_operation(_object(repairs=_list(repair)), cites_ids=cites_ids)

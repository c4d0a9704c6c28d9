"""Reads request.bin and request.json by OpenTelemetry's own definitions, and writes answers to them."""

import base64
import json
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai

CONVENTIONAL = {value for name, value in vars(gen_ai).items() if name.startswith("GEN_AI_")}
SUBJECTS = {"execute_tool": gen_ai.GEN_AI_TOOL_NAME, "invoke_agent": gen_ai.GEN_AI_AGENT_NAME}
OWN_SUFFIXES = (".truncated", ".redacted", ".payload_hash")


def ids_in_base64(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP's JSON has hex where Protobuf's has Base64."""
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


def check(span: Span) -> None:
    attributes = {pair.key: pair.value for pair in span.attributes}
    assert len(attributes) == len(span.attributes), "a key is repeated"
    assert (len(span.trace_id), len(span.span_id)) == (16, 8)
    assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
    assert span.kind == Span.SPAN_KIND_INTERNAL
    for key in attributes:
        assert not key.startswith("gen_ai.") or key in CONVENTIONAL or key.endswith(OWN_SUFFIXES), key
    operation = attributes[gen_ai.GEN_AI_OPERATION_NAME].string_value
    assert span.name == f"{operation} {attributes[SUBJECTS[operation]].string_value}"
    assert (span.status.code == span.status.STATUS_CODE_ERROR) == ("error.type" in attributes)


def main() -> None:
    binary = ExportTraceServiceRequest.FromString(Path("request.bin").read_bytes())
    fields = json.loads(Path("request.json").read_text(), object_hook=ids_in_base64)
    # An unknown field is an error in JSON, and in binary it makes the two unequal.
    assert binary == json_format.ParseDict(fields, ExportTraceServiceRequest())
    spans = binary.resource_spans[0].scope_spans[0].spans
    for span in spans:
        check(span)
    assert any(span.links for span in spans) and any(span.events for span in spans)
    print(len(spans), "spans")

    partial = ExportTraceServiceResponse()
    partial.partial_success.rejected_spans = 3
    Path("partial.bin").write_bytes(partial.SerializeToString())
    Path("partial.json").write_text(json_format.MessageToJson(partial))
    Path("status.bin").write_bytes(Status(code=3, message="no such tenant").SerializeToString())


if __name__ == "__main__":
    main()

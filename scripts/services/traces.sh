# Sourced by scripts/test-services: a Python that has OTLP's official protobuf definitions.

step "installing opentelemetry-proto"
export TENON_TEST_OTLP_PYTHON=$cache/otlp/bin/python
if ! "$TENON_TEST_OTLP_PYTHON" -c 'import opentelemetry.proto' 2>/dev/null; then
  python3 -m venv --clear "$cache/otlp"
  "$cache/otlp/bin/pip" install --quiet --disable-pip-version-check opentelemetry-proto
fi

# Sourced by scripts/test-services: a Python that has OpenAI's own client.

step "installing the openai client"
export TENON_TEST_OPENAI_PYTHON=$cache/openai/bin/python
if ! "$TENON_TEST_OPENAI_PYTHON" -c 'import openai' 2>/dev/null; then
  python3 -m venv --clear "$cache/openai"
  "$cache/openai/bin/pip" install --quiet --disable-pip-version-check openai
fi

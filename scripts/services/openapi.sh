# Sourced by scripts/test-services: a Python that has FastAPI.

step "installing FastAPI"
export TENON_TEST_FASTAPI_PYTHON=$cache/fastapi/bin/python
if ! "$TENON_TEST_FASTAPI_PYTHON" -c 'import fastapi, python_multipart, uvicorn' 2>/dev/null; then
  python3 -m venv --clear "$cache/fastapi"
  "$cache/fastapi/bin/pip" install --quiet --disable-pip-version-check fastapi python-multipart uvicorn
fi

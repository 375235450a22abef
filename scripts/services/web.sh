# Sourced by scripts/test-services: the browser that the tests of rendering run.

if ! command -v chromium chromium-browser google-chrome google-chrome-stable >/dev/null; then
  step "installing Chromium"
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo --non-interactive)
  if ! command -v apt-get >/dev/null ||
    ! "${as_root[@]}" apt-get update -qq ||
    ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install --yes -qq --no-install-recommends chromium >/dev/null; then
    echo "error: apt-get could not install Chromium: install it or Chrome, and put it on the PATH" >&2
    exit 1
  fi
fi

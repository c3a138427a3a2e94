#!/bin/sh
# Installs atheris for the `python` on PATH. Where it has no wheel, builds it with g++ and Debian's libFuzzer.
set -eu
python -c 'import atheris' 2>/dev/null && exit
python -m pip install -q --only-binary :all: 'atheris>=3' 2>/dev/null && exit
if [ -z "${LIBFUZZER_LIB:-}" ]; then
    LIBFUZZER_LIB=$(dpkg -L libclang-rt-14-dev | grep "fuzzer_no_main-$(uname -m)\.a$") || {
        echo "atheris must be built here. First: apt-get install g++ libclang-rt-14-dev, or set LIBFUZZER_LIB" >&2
        exit 1
    }
fi
echo "Building atheris, which takes a few minutes."
LIBFUZZER_LIB=$LIBFUZZER_LIB CXXFLAGS='-O1 -g0' python -m pip install -q atheris==3.0.0

# The steps of .ci/run. They use $checkout, and $work, a folder that is removed at the end.

step() {
    echo "== [${SECONDS}s] $*"
    "$@"
}

install_system_packages() {
    local packages=(bubblewrap chromium debootstrap docker.io iproute2 make postgresql procps wordnet-base)
    command -v npm >/dev/null || packages+=(npm)
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
}

# An engine of its own, which leaves the machine's network and any other engine alone.
start_docker() {
    dockerd --host "$DOCKER_HOST" --data-root "$work/docker" --exec-root "$work/run" --pidfile "$work/docker.pid" \
        --bridge=none --iptables=false --ip-forward=false >"$work/docker.log" 2>&1 &
    engine=$!
    for _ in $(seq 60); do
        docker version >/dev/null 2>&1 && return
        sleep 1
    done
    cat "$work/docker.log"
    return 1
}

# Built from Debian's packages and our own Python, so that CI needs no image registry.
make_base_image() {
    debootstrap --variant=minbase --include=python3 bookworm "$work/base" >"$work/base.log" 2>&1 ||
        { tail "$work/base.log"; return 1; }
    local prefix
    prefix=$(realpath "$(python3.14 -c 'import sys; print(sys.base_prefix)')")
    cp -a "$prefix/." "$work/base/usr/local"
    ln -sf python3.14 "$work/base/usr/local/bin/python3"
    tar -C "$work/base" --exclude='*.deb' -c . | docker import - "$AUTOMARK_BASE_IMAGE" >/dev/null
}

# pip takes minutes to unpack torch's CUDA libraries. uv takes seconds, and links to them for a second environment.
install_with_uv() {
    [[ -x $work/uv/bin/uv ]] || { python3.14 -m venv "$work/uv" && "$work/uv/bin/pip" install --quiet uv; }
    "$(realpath "$(python3.14 -c 'import sys; print(sys.executable)')")" -m venv "$1"  # A link may lie in root's home.
    "$work/uv/bin/uv" pip install --quiet --cache-dir "$work/uv/cache" --python "$1" \
        --constraint "$checkout/constraints.txt" "${@:2}"
}

# Once, for all the processes and sandboxes of the tests.
compile_kernels() {
    AUTOMARK_CACHE=.pytest_cache/automark .venv/bin/python -c 'import schemes.compiled as c; c.compile_kernels()'
    cp -r .pytest_cache/automark/kernels "$work/kernels"
}

install_agent_programs() {
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$work/node" \
        @openai/codex@0.182.0 @anthropic-ai/claude-code@2.1.361
}

# Through the source archive, so that a file missing from either package shows.
check_wheel() (
    .venv/bin/python -m build --outdir "$work/dist" >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
    mkdir -p "$work/elsewhere/tests"
    cp -r tests/conftest.py tests/sandbox "$work/elsewhere/tests"
    cd "$work/elsewhere"
    cp "$checkout/.python-version" .
    install_with_uv venv "$work"/dist/*.whl pytest
    export AUTOMARK_CACHE=$PWD/.pytest_cache/automark
    install -d -m 700 "$AUTOMARK_CACHE"
    cp -r "$work/kernels" "$AUTOMARK_CACHE"
    venv/bin/automark schemes
    campaign_as_nobody & local running=$!
    # Installed, our packages lie beside the private corpus, so the mounts differ from a checkout's.
    venv/bin/python -m pytest -q --import-mode=importlib tests/sandbox/test_privacy.py
    wait "$running"
)

# An ordinary user, whose home holds nothing yet.
campaign_as_nobody() (
    chmod o+x "$work"
    install -d -o nobody home
    cd home
    cp "$checkout/tests/harness/grading/tiny.yaml" "$checkout/configs/schemes/race.py" .
    cat >campaign.yaml <<END
profile: tiny.yaml
baselines: [race.py]
grader: {evaluation: {attacks: [deletion]}}
budget: {submissions: 0}
END
    automark() {
        setpriv --reuid nobody --regid nogroup --clear-groups env -u AUTOMARK_CACHE HOME="$PWD" ../venv/bin/automark "$@"
    }
    automark init claude.yaml
    automark run campaign.yaml
    automark leaderboard | grep race
)

clean_up() {
    [[ -z ${base_image:-} ]] || wait "$base_image" 2>/dev/null || true
    [[ -z ${engine:-} ]] || { kill "$engine" && wait "$engine"; } || true
    # The engine leaves its network namespace mounted.
    findmnt --raw --noheadings --output TARGET | grep "^$work/" | sort -r | xargs -r umount || true
    rm -rf --one-file-system "$work"
}

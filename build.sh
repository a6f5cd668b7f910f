#!/usr/bin/env bash
# Builds, runs, tests and packs dibs. "./build.sh help" lists the commands.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
	cat <<-'EOF'
		./build.sh               build bin/dibs, with the widget and its WASM; needs only Go
		./build.sh run [FLAG..]  build, and serve the demo
		./build.sh test          install what the tests need, and run every test
		./build.sh lint          lint the Go, JavaScript and shell, and check the types
		./build.sh fuzz [TIME]   run each fuzzer, for 10s unless told
		./build.sh edge          make edge/ ready for wrangler dev and wrangler deploy
		./build.sh bench [NAME..] run the benchmarks: origin snapshot load rush latency cpu traffic
		./build.sh dist          pack release archives into dist/
	EOF
}

version=$(sed -n 's/^ *"version": "\(.*\)",$/\1/p' web/package.json)
golangci_lint=v2.12.2

# One set of flags for every build, so that all share Go's cache.
export CGO_ENABLED=0 GOFLAGS="${GOFLAGS:-} -trimpath"
export PATH="$PWD/.tools/conda/bin:$PWD/.tools/bin:$PWD/node_modules/.bin:$PATH:/usr/sbin"

step() { printf '\n== %s\n' "$*" >&2; }

have() { command -v "$1" >/dev/null; }

# need names each program that is missing, with the command that installs it.
need() {
	local program packages=() failed=
	for program; do
		case $program in
		go)
			have go || { echo "Go 1.26 or later is missing: see https://go.dev/doc/install" >&2 && failed=1; }
			;;
		node)
			if ! have node || (($(node -p 'parseInt(process.versions.node)') < 22)); then
				echo "Node 22 or later is missing: micromamba create -p .tools/conda -c conda-forge nodejs=22 (or nvm install 22)" >&2
				failed=1
			fi
			;;
		chromium) have "${CHROMIUM:-chromium}" || packages+=(chromium) ;;
		postgres) have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || packages+=(postgresql) ;;
		pgrep) have pgrep || packages+=(procps) ;;
		*) have "$program" || packages+=("$program") ;;
		esac
	done
	if ((${#packages[@]})); then
		echo "Some programs are missing. On Debian: sudo apt-get install ${packages[*]}" >&2
		failed=1
	fi
	[[ -z $failed ]] || exit 2
}

install_packages() {
	[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
}

compile() { go build -ldflags "-s -w -X main.version=$version" -o "$1" ./server/cmd/dibs; }

build() {
	step "Building (the first time takes a few minutes)"
	go run ./web/bundle
	compile bin/dibs
}

run_tests() {
	need node chromium postgres redis-server pgbouncer haproxy nginx pgrep git curl
	install_packages
	build
	go run ./edge/bundle
	export DIBS_BIN=$PWD/bin/dibs
	step "Go tests"
	[[ -n ${DIBS_TEST_CITUS:-} ]] || echo "Citus is not tested: DIBS_TEST_CITUS is not set (see docs/scaling.md)."
	go test -count=1 -parallel 4 ./...
	step "Browser and Worker tests"
	node --test --test-concurrency=1 --test-reporter=spec web/test/*.test.js edge/test/*.test.js
	step "Release test"
	node --test --test-reporter=spec test/*.test.js
}

lint() {
	need node shellcheck
	install_packages
	if ! golangci-lint fmt --help >/dev/null 2>&1; then # missing, or older than version 2
		GOBIN=$PWD/.tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$golangci_lint"
		hash -r
	fi
	step "Linting"
	golangci-lint run ./...
	GOOS=js GOARCH=wasm golangci-lint run ./internal/... ./wasm/... ./edge ./edge/worker
	shellcheck build.sh .ci/run
	biome ci --error-on-warnings
	tsc -p web
	tsc -p edge
}

fuzz() {
	local file name
	grep -ro --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z]*' . | while IFS=' ' read -r file name; do
		go test -run '^$' -fuzz "^$name\$" -fuzztime "${1:-10s}" "$(dirname "$file")"
	done
}

bench() {
	local name
	(($#)) || set -- origin snapshot load rush latency cpu traffic
	build
	export DIBS_BIN=$PWD/bin/dibs
	for name; do
		step "Benchmark: $name"
		case $name in
		origin | snapshot | rush) go run "./server/bench/$name" ;;
		load) go run ./server/bench/load -names 10000000 ;;
		latency)
			need node chromium
			install_packages
			node web/bench/latency.js
			;;
		cpu | traffic)
			need node
			install_packages
			go run ./edge/bundle
			node "edge/bench/$name.js"
			;;
		*) echo "There is no benchmark called $name." >&2 && exit 2 ;;
		esac
	done
}

dist() {
	local target os name
	local targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}
	need node
	[[ $targets != *windows* ]] || need zip
	rm -rf dist
	go run ./web/bundle
	for target in $targets; do
		os=${target%/*} name=dibs_${version}_${target/\//_}
		mkdir -p "dist/$name"
		cp -R README.md LICENSE docs "dist/$name"
		GOOS=$os GOARCH=${target#*/} compile "dist/$name/"
		if [[ $os == windows ]]; then
			(cd "dist/$name" && zip -qr "../$name.zip" ./*)
		else
			(cd "dist/$name" && tar -czf "../$name.tar.gz" -- *)
		fi
		rm -r "dist/$name"
	done
	go run ./edge/bundle -o dist/dibs-worker
	tar -czf "dist/dibs-worker_$version.tar.gz" -C dist dibs-worker
	rm -r dist/dibs-worker
	npm pack --silent --pack-destination dist ./web >/dev/null
	(cd dist && if have sha256sum; then sha256sum dibs*; else shasum -a 256 dibs*; fi | tee checksums.txt)
}

command=${1:-build}
shift || true
[[ $command == help ]] || need go
case $command in
build)
	build
	echo "Built bin/dibs $version"
	;;
run)
	build
	exec bin/dibs serve --demo "$@"
	;;
test) run_tests ;;
lint) lint ;;
fuzz) fuzz "$@" ;;
edge) go run ./edge/bundle ;;
bench) bench "$@" ;;
dist) dist ;;
help) usage ;;
*) usage >&2 && exit 2 ;;
esac

# shellcheck shell=bash
# Shared setup: changes to the repository root, and defines functions that install missing dependencies.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
tools=$target/tools
native_architecture=$(dpkg --print-architecture 2>/dev/null) || true
export PATH=$tools/bin:${CARGO_HOME:-$HOME/.cargo}/bin:$PATH

run_as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

get_package_version() {
  dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null | awk '$1 == "installed" { print $2; exit }' || true
}

apt_install() {
  run_as_root apt-get update -q
  run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -yq --no-install-recommends "$@"
}

ensure_packages() {
  local package missing=()
  for package; do
    [[ $(get_package_version "$package") ]] || missing+=("$package")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# Debian 12's `cargo` is too old for this workspace; its `cargo-web` is current.
ensure_rust() {
  local required_version installed_version
  required_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  installed_version=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true
  ensure_packages gcc libc6-dev ca-certificates
  if dpkg --compare-versions "${installed_version:-0}" ge "$required_version"; then
    return
  elif command -v rustup >/dev/null; then
    rustup toolchain install stable
    export RUSTUP_TOOLCHAIN=stable
  else
    apt_install cargo-web rustc-web
  fi
}

# Installs Mesa 25 for the Debian architecture $1, and the other packages named after it from the same source. Debian 12's
# own lavapipe supports only OpenGL 3.3. The differential test's reference is llvmpipe of the same version.
ensure_mesa() {
  local package mirror is_current=1 packages=({mesa-vulkan-drivers,libegl-mesa0,libglx-mesa0,libgl1-mesa-dri,mesa-drm-shim}:"$1")
  for package in "${packages[@]}"; do
    dpkg --compare-versions "$(get_package_version "$package")" ge 25 || is_current=
  done
  for package in "${@:2}"; do
    [[ $(get_package_version "$package:$1") ]] || is_current=
    packages+=("$package:$1")
  done
  [[ ! $is_current ]] || return 0
  run_as_root apt-get update -q
  # shellcheck disable=SC2016  # The fields are apt's.
  if ! apt-get indextargets --format '$(RELEASE)' | grep -x bookworm-backports >/dev/null; then
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' | awk '$1 == "bookworm" && !seen++ { print $2 }')
    echo "deb $mirror bookworm-backports main" | run_as_root tee /etc/apt/sources.list.d/bookworm-backports.list
  fi
  apt_install -t bookworm-backports "${packages[@]}"
}

# Version 1.4 of the layer comes from conda-forge. Debian 12's does not know the newer Vulkan extensions.
ensure_validation_layer() {
  if command -v micromamba >/dev/null; then
    [[ -d $tools/validation ]] || micromamba create -qy -p "$tools/validation" -c conda-forge 'vulkan-validation-layers>=1.4'
  else
    ensure_packages vulkan-validationlayers
  fi
}

# Installs the compilers for the Debian architecture $1, and sets `rust_target`, `c_compiler`, `cargo_options` and
# `target_output`, the directory of that architecture's profiles.
# shellcheck disable=SC2034  # The callers use the variables.
select_architecture() {
  local triplet
  case $1 in
  amd64) triplet=x86_64-linux-gnu ;;
  i386) triplet=i686-linux-gnu ;;
  arm64) triplet=aarch64-linux-gnu ;;
  *) echo "unknown architecture $1: expected amd64, i386 or arm64" >&2 && exit 2 ;;
  esac
  ensure_rust
  rust_target=${triplet/-/-unknown-} c_compiler=cc cargo_options=() target_output=$target
  [[ $1 != "$native_architecture" ]] || return 0

  c_compiler=$triplet-gcc-$(gcc -dumpversion) cargo_options=(--target "$rust_target") target_output=$target/$rust_target
  dpkg --print-foreign-architectures | grep -qx "$1" || run_as_root dpkg --add-architecture "$1"
  # The package without a version conflicts with gcc-multilib.
  ensure_packages "gcc-$(gcc -dumpversion)-${triplet/_/-}" "libc6-dev-$1-cross"
  local suffix=${rust_target//-/_}
  export "CC_$suffix=$c_compiler" "CARGO_TARGET_${suffix^^}_LINKER=$c_compiler"
  if [[ -d $("${RUSTC:-rustc}" --print target-libdir --target "$rust_target") ]]; then
    return
  elif [[ $(get_package_version "libstd-rust-web-dev:$1") ]] || ! rustup target add "$rust_target" 2>/dev/null; then
    ensure_packages rustc-web "libstd-rust-web-dev:$1"
    export RUSTC=/usr/bin/rustc
  fi
}

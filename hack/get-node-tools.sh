#!/usr/bin/env bash
# Downloads the Debian packages of the container runtime for the sandbox's kubelet, and unpacks them into bin/node/. It
# installs nothing on the machine.
source "$(dirname "$0")/lib.sh"

if [[ -d $BIN/node ]] || ! can_run_node || ! command -v apt-get >/dev/null; then
  exit 0
fi

packages=(busybox-static containerd containernetworking-plugins iptables runc)
echo "Unpacking ${packages[*]} into bin/node"

work=$(mktemp -d "$CACHE/apt.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache log root node/{bin,cni,lib}

# Use the machine's package sources, but keep the package lists in the work directory. Disable the APT hooks, because
# they would write outside that directory.
cat >apt.conf <<CONF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
Dir::Log "$work/log";
APT::Sandbox::User "root";
Debug::NoLocking "true";
CONF
apt-get -c apt.conf -qq update

# Also download the libraries that are missing on this machine. The C library is excluded, because it must match the
# machine's dynamic loader.
plan=$(apt-get -c apt.conf --simulate --no-install-recommends install "${packages[@]}")
mapfile -t libraries < <(awk '$1 == "Inst" && $2 ~ /^lib/ && $2 !~ /^libc(6|-)/ { print $2 }' <<<"$plan")
apt-get -c apt.conf -qq download "${packages[@]}" "${libraries[@]}"
for package in ./*.deb; do
  dpkg -x "$package" root
done

# Depending on the Debian release, a file may or may not be under /usr, and may be in bin or sbin.
find_one() {
  find root -path "$1" ! -path '*/share/*' ! -type l -print -quit | grep . || {
    echo "The downloaded packages contain no file that matches $1" >&2
    return 1
  }
}
for program in containerd containerd-shim-runc-v2 ctr runc xtables-nft-multi; do
  mv "$(find_one "*bin/$program")" node/bin
done
for name in ip{,6}tables{,-save,-restore}; do
  ln -s xtables-nft-multi "node/bin/$name"
done
for plugin in host-local loopback ptp; do
  mv "$(find_one "*/cni/$plugin")" node/cni
done
mv "$(find_one '*bin/busybox')" "$(find_one '*/xtables')" node
find root -name 'lib*.so.*' -exec mv -t node/lib {} +

mv -T node "$BIN/node"

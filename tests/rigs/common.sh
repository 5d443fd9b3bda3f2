# What the rigs that are made of Debian share. They source it.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive

install_packages() {
  [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) -eq $# ]] && return
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "$@"
}

mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep .
}

# Prints the path of a tar of Debian's release $1, which is made once for all the rigs beside the folder $2.
debian_base() (
  set -e
  base=${2%/*}/debian-$1
  flock 9
  if [[ ! -f $base.tar ]]; then
    mirror >/dev/null || apt-get update -qq
    rm -rf --one-file-system "$base"
    unshare --mount debootstrap --variant=minbase "$1" "$base" "$(mirror)"
    tar -C "$base" --exclude='./var/cache/apt/archives/*.deb' -cf "$base.tmp" .
    mv "$base.tmp" "$base.tar"
    rm -rf --one-file-system "$base"
  fi >&2
  echo "$base.tar"
) 9>"${2%/*}/debian-$1.lock"

#!/bin/bash
# One task on a BackupRepo, which the environment describes as the rclone remote "repo".
set -euo pipefail

export HOME=/tmp RCLONE_CONFIG=/dev/null RCLONE_RETRIES=2 RCLONE_CONTIMEOUT=10s RCLONE_LOG_FORMAT=
folder="repo:${REPO_ROOT:-}/${REPO_PATH:-}"

private() { (umask 077 && printf '%s\n' "$2" >"/tmp/$1"); }

fail() {
  echo "$1" >&2
  exit 1
}

connect() {
  if [[ ${REPO_CA:-} ]]; then
    private ca.crt "$REPO_CA"
    export RCLONE_CA_CERT=/tmp/ca.crt
  fi
  if [[ ${REPO_SSH_KEY:-} ]]; then
    private ssh-key "$REPO_SSH_KEY"
    private known-hosts "$REPO_KNOWN_HOST"
    export RCLONE_CONFIG_REPO_KEY_FILE=/tmp/ssh-key
    export RCLONE_CONFIG_REPO_KNOWN_HOSTS_FILE=/tmp/known-hosts
  fi
  if [[ ${BACKUP_KEY:-} ]]; then
    RCLONE_CONFIG_SEALED_PASSWORD=$(printf '%s\n' "$BACKUP_KEY" | rclone obscure -)
    export RCLONE_CONFIG_SEALED_PASSWORD RCLONE_CONFIG_SEALED_TYPE=crypt
    export RCLONE_CONFIG_SEALED_REMOTE="$folder/$BACKUP_SET"
    export RCLONE_CONFIG_SEALED_FILENAME_ENCRYPTION=off
  fi
}

checksum() { sha256sum | cut --delimiter=' ' --fields=1; }

# Runs rclone, to which a folder that does not exist is an empty one.
if_there() { rclone "$@" || [[ $? == 3 ]]; }

serve() {
  private host-key "$HOST_KEY"
  private authorized-keys "$AUTHORIZED_KEY"
  exec env -i /usr/sbin/sshd -D -e
}

probe() {
  export RCLONE_RETRIES=1 RCLONE_LOW_LEVEL_RETRIES=2 RCLONE_TIMEOUT=20s
  local name="write-test-$RANDOM$RANDOM"
  echo "$name" >/tmp/written
  rclone copyto --no-check-dest /tmp/written "$folder/$name"
  [[ $(rclone cat "$folder/$name") == "$name" ]] || fail "What was read back differs"
  rclone lsf "$folder" >/dev/null
  rclone deletefile "$folder/$name"
}

# Deletes the folder $1. With $2, the component's whole folder goes once no data is left in it.
purge() {
  local left index='--exclude=*.info{,.copy}'
  if_there delete "$index" "$folder/$1"
  left=$(if_there lsf --recursive --files-only "$index" "$folder/$1")
  [[ -z $left ]] || fail "Some files could not be deleted"
  rclone rmdirs "$folder/$1" 2>/dev/null || true
  [[ ${2:-} ]] || return 0
  left=$(if_there lsf --recursive --files-only "$index" --exclude='backup.history/**' "$folder")
  [[ $left ]] && return
  if_there delete "$folder"
  rclone rmdirs "$folder" 2>/dev/null || true
}

# Stores the file $1, reads it back, and reports its size.
upload() {
  local name=${1##*/} sum
  sum=$(checksum <"$1")
  rclone copyto --no-check-dest "$1" "sealed:$name"
  [[ $(rclone cat "sealed:$name" | checksum) == "$sum" ]] || fail "What was read back differs"
  echo "$sum" >"/tmp/$name.sha256"
  rclone copyto --no-check-dest "/tmp/$name.sha256" "sealed:$name.sha256"
  [[ $(rclone cat "sealed:$name.sha256") == "$sum" ]] || fail "What was read back differs"
  stat --format=%s "$1" >/dev/termination-log
}

# Fetches the file $1, unless it or any other of the arguments exists: the volume has its data.
download() {
  local name=${1##*/} sum mark
  for mark in "$@"; do
    [[ ${RESTORED:-} || -e $mark ]] && return
  done
  [[ ${BACKUP_KEY:-} ]] || fail "The Secret that describes the restore is missing"
  sum=$(if_there cat "sealed:$name.sha256")
  [[ $sum ]] || fail "The files of backup $BACKUP_SET are missing from the repo"
  rclone cat "sealed:$name" >"$1.partial" 2>/tmp/said ||
    fail "Backup $BACKUP_SET is damaged, or cannot be read: $(tail -n 2 /tmp/said | tr '\n' ' ')"
  [[ $(checksum <"$1.partial") == "$sum" ]] || fail "Backup $BACKUP_SET is damaged"
  sync "$1.partial"
  mv "$1.partial" "$1"
  sync "${1%/*}"
}

case ${1:-} in
  serve) serve ;;
  probe | purge | upload | download)
    connect
    "$@"
    ;;
  *) fail "Usage: backup-task serve | probe | purge FOLDER [all] | upload FILE | download FILE..." ;;
esac

# The functions that weir calls in the shell at the far end of an executor. POSIX sh and git only.
#
# weir has set weir_token, which marks this run's reports among the check's output, and weir_slot.
# It waits for a report before it says more, so no command here can swallow what comes next.

weir_say() {
    printf '\036%s %s\n' "$weir_token" "$*"
}

weir_fail() {
    weir_say fault "$*"
    exit 1
}

# Kills the processes whose mark begins with $1, which finds those that left their group. Linux only.
weir_kill_marked='
    for round in 1 2 3 4 5; do
        found=$(grep -ls "WEIR_SLOT_ID=$1" /proc/[0-9]*/environ)
        [ -n "$found" ] || break
        for path in $found; do
            path=${path%/environ}
            kill -KILL "${path#/proc/}" 2>/dev/null
        done
    done
    :'

# A job whose connection broke without a word may still be at work in this slot.
weir_evict() {
    sh -c "$weir_kill_marked" sh "$weir_slot-"
}

# Uses the slot at $1, once it has made sure that this is the folder that weir has just filled.
weir_open_shared() {
    weir_dir=$1
    [ "$(cat "$weir_dir/run" 2>/dev/null)" = "$weir_token" ] ||
        weir_fail "$(uname -n) does not share the folder $weir_dir"
    weir_evict
}

# Uses a folder of this host's own, and deletes those that nothing has used for a month.
weir_open_own() {
    command -v git >/dev/null || weir_fail "git is not installed"
    weir_all=${XDG_CACHE_HOME:-$HOME/.cache}/weir/visits
    weir_dir=$weir_all/$weir_slot
    weir_evict
    [ ! -e "$weir_dir/broken" ] || weir_delete "$weir_dir"
    (umask 077 && mkdir -p "$weir_dir") && weir_delete "$weir_dir/tmp" && mkdir "$weir_dir/tmp" ||
        weir_fail "cannot write in $weir_dir"
    for weir_old in "$weir_all"/*; do
        [ -z "$(find "$weir_old" -prune -mtime +30)" ] || weir_delete "$weir_old"
    done
}

weir_delete() {
    rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1" && rm -rf "$1"; }
}

# Git with none of the host's settings, so that files are written as they are on every other machine.
weir_git() {
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 \
        git -c core.attributesFile=/dev/null -c gc.autoDetach=false "$@"
}

weir_init() {
    weir_git init --quiet --template= --object-format="$weir_format" "$@"
}

# Gives the git folder $1 the refs of the repository that is being sent.
weir_write_refs() {
    printf %s "$weir_refs" >"$1/packed-refs" && printf %s "$weir_head" >"$1/HEAD" &&
        { [ -z "$weir_shallow" ] || printf %s "$weir_shallow" >"$1/shallow"; }
}

# Whatever was wrong with the folder, the next run begins without it.
weir_give_up() {
    : >"$weir_dir/broken"
    weir_fail "cannot $1 in $weir_dir"
}

# Reports the commits that the store of one repository has, and takes a pack of the rest.
weir_receive() {
    weir_store=$weir_dir/store-$weir_part
    [ "$(cat "$weir_store/shallow" 2>/dev/null; echo .)" = "$weir_shallow." ] || weir_delete "$weir_store"
    [ -d "$weir_store" ] || weir_init --bare "$weir_store" || weir_give_up "make a repository"
    weir_say has $(weir_git --git-dir="$weir_store" show-ref --head --hash 2>/dev/null)
    weir_git --git-dir="$weir_store" index-pack --stdin >/dev/null && weir_write_refs "$weir_store" ||
        weir_give_up "store the candidate"
    weir_git --git-dir="$weir_store" gc --auto --quiet >/dev/null 2>&1
}

# Makes the folder $weir_path of the checkout hold that repository's files, and what "$@" spares.
weir_lay() (
    tree=$weir_dir/tree/$weir_path
    index=$weir_dir/index-$weir_part
    in_tree() {
        GIT_INDEX_FILE=$index weir_git -C "$tree" --git-dir="$weir_store" --work-tree="$tree" "$@"
    }
    mkdir -p "$tree" && weir_delete "$tree/.git" && rm -f "$index.lock" &&
        in_tree read-tree --reset -u --no-recurse-submodules HEAD && in_tree clean -ffdxq "$@" &&
        weir_init "$tree" && weir_write_refs "$tree/.git" && cp -p "$index" "$tree/.git/index" &&
        printf '%s\n' "$weir_store/objects" >"$tree/.git/objects/info/alternates"
)

weir_check_out() {
    # A check may have left folders that cannot be written.
    weir_lay "$@" 2>/dev/null ||
        { find "$weir_dir/tree" -type d ! -perm -700 -exec chmod u+rwx {} \; ; weir_lay "$@"; } ||
        weir_give_up "check out the candidate"
    weir_say laid
}

# Leads the check's process group. Its guard ends the group when standard input closes, which it does
# whether weir has hung up, the connection has broken, or the shell above has been killed.
weir_leader='
    exec 3<&0 </dev/null
    ( (
        trap "" TERM INT HUP PIPE
        read -r _ <&3
        printf "\036%s closed\n" "$2"
        kill -TERM 0
        tenths=0
        while kill -0 $$ && [ $((tenths += 1)) -le 20 ]; do sleep 0.1; done
        sh -c "$3" sh "$4"
        kill -KILL 0
    ) 2>/dev/null & )
    export WEIR_SLOT_ID="$4"
    exec sh -c -- "$1" 3<&- 2>&1'

# Runs the command $1, after the assignments $2.
weir_run() {
    cd "$weir_dir/tree" || weir_fail "cannot enter $weir_dir/tree"
    # In a session of its own, a check that signals its group does not hit the shell that reports on it.
    weir_apart=$(command -v setsid)
    cat | {
        weir_say started
        (
            eval "$2"
            export TMPDIR="$weir_dir/tmp"
            exec ${weir_apart:+"$weir_apart"} sh -c "$weir_leader" sh "$1" "$weir_token" \
                "$weir_kill_marked" "$weir_slot-$weir_token"
        )
        weir_status=$?
        if [ "$weir_status" != 0 ]; then
            # Whoever ends a whole job signals one process after another. If this shell is next, it must not report.
            sleep 0.1
            [ "$(df -Pk "$weir_dir" | awk 'NR == 2 { print ($4 < 1024) }')" != 1 ] ||
                weir_fail "the disk of $weir_dir is full"
        fi
        weir_say exited "$weir_status"
    }
    exit 0
}

# shellcheck shell=bash
# $1 describes a command: the `names` that may follow it, its `operand`, and what each option `takes`.
_jobvitals_complete() {
    local names operand wanted='' word i=1 current=${COMP_WORDS[COMP_CWORD]}
    local -A takes
    COMPREPLY=()
    $1 ''
    if [[ $names ]] && ((COMP_CWORD > 1)); then
        $1 "${COMP_WORDS[i++]}"
    fi

    for (( ; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:] ]]; then
            # Bash splits words at these.
            wanted=${wanted:-other}
        elif [[ $wanted ]]; then
            wanted=''
        elif [[ $word == -?* && $word != -- ]]; then
            wanted=${takes[$word]-}
        elif [[ $operand == command ]]; then
            [[ $word != -- ]] || ((++i))
            _jobvitals_complete_command "$i"
            return
        else
            names=''
        fi
    done
    [[ $current != = ]] || current=''

    if [[ ! $wanted ]]; then
        if [[ $current == -* || ! $names$operand ]]; then
            wanted="one of ${!takes[*]}"
        else
            wanted=${names:+one of }${names:-$operand}
        fi
    fi
    case $wanted in
    'one of '*) mapfile -t COMPREPLY < <(compgen -W "${wanted#one of }" -- "$current") ;;
    file) compopt -o default ;;
    dir) compopt -o dirnames ;;
    command) _jobvitals_complete_command "$COMP_CWORD" ;;
    esac
}

# The words from $1 on are a command line of their own.
_jobvitals_complete_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
        return
    fi
    compopt -o default
    if (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    fi
}

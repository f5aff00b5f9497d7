# Bash completion for cordon.

# Sets commands; and for the command $1, the kinds of its operands and of its options' values.
_cordon_describe() {
    : "$1"
    # @BASH@
}

_cordon_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

# _cordon_value KIND TEXT
_cordon_value() {
    case $1 in
    directory) compopt -o filenames 2>/dev/null; _cordon_offer -d -- "$2" ;;
    file) compopt -o filenames 2>/dev/null; _cordon_offer -f -- "$2" ;;
    named) [[ $2 != *=* ]] || _cordon_value file "${2#*=}" ;;
    command) _cordon_offer -c -- "$2" ;;
    sandbox) mapfile -t COMPREPLY < <(cordon ps --json 2>/dev/null | grep -oP '"name": "\K[\w.-]+' |
        while read -r name; do [[ $name != "$2"* ]] || echo "$name"; done) ;;
    *\|*) _cordon_offer -W "${1//|/ }" -- "$2" ;;
    esac
}

# Bash splits words at = and :. Joins them again, up to the cursor, and notes where each began.
_cordon_words() {
    local i glued=
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == [=:] || $glued ]]; then
            words[-1]+=${COMP_WORDS[i]}
        else
            words+=("${COMP_WORDS[i]}") starts+=("$i")
        fi
        glued=
        [[ ${COMP_WORDS[i]} != [=:] ]] || glued=1
    done
}

_cordon() {
    local commands=() operands=() words=() starts=() seen=0 ended='' pending='' i
    local -A kinds=()
    COMPREPLY=()
    _cordon_words
    _cordon_describe "${words[1]}"
    local current=${words[-1]} last=$((${#words[@]} - 1))
    if ((last == 1)); then
        _cordon_offer -W "${commands[*]} --help --version" -- "$current"
        return
    fi
    for ((i = 2; i <= last; i++)); do
        if [[ $pending ]]; then
            ((i < last)) || _cordon_value "$pending" "$current"
            pending=
        elif [[ ! $ended && ${words[i]} == -* ]]; then
            if ((i < last)); then
                pending=${kinds[${words[i]}]-}
                [[ ${words[i]} != -- ]] || ended=1
            elif [[ $current == *=* ]]; then
                _cordon_value "${kinds[${current%%=*}]-}" "${current#*=}"
            else
                _cordon_offer -W "${!kinds[*]}" -- "$current"
            fi
        elif ((i == last)); then
            _cordon_value "${operands[seen]-}" "$current"
        elif [[ ${operands[seen++]-} == command ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset "${starts[i]}"
            else
                _cordon_value file "$current"
            fi
            return
        fi
    done
}

complete -F _cordon cordon

#compdef cordon

_cordon_sandbox() {
    local -a names=(${(f)"$(cordon ps --json 2>/dev/null | grep -oP '"name": "\K[\w.-]+')"})
    _describe -t sandboxes sandbox names
}

_cordon_named() {
    if compset -P 1 '*='; then _files; else _message 'NAME=PATH'; fi
}

local -a subcommands specs
# @ZSH@

if ((CURRENT == 2)); then
    subcommands+=('--help:Print the help' '--version:Print the version')
    _describe -t commands command subcommands
else
    shift words
    ((CURRENT--))
    _arguments -S : $specs
fi

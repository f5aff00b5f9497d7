/* Choosing operations, and remembering the latest ones. */
#include "tests/support/model/model.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 4, PAGE_BYTES = 4096, HISTORY_LINES = 60 };

static const char *const DEFAULT_NAMES[] = {"a", "b", "c", NULL};
static const char *const DEFAULT_TARGETS[] = {"a", "b", "c", "a/b", "./c/", NULL};

static char history[HISTORY_LINES][3 * MODEL_PATH_BYTES + 128];
static unsigned noted;

static const char *choose_word(struct model *model, const char *const *words)
{
    unsigned count = 0;
    while (words[count])
        count++;
    return words[random_below(&model->seed, count)];
}

static void choose_path(struct model *model, const struct model_side *guide, char *path)
{
    char *end = path;
    for (int depth = 1;; depth++) {
        end = stpcpy(end, choose_word(model, model->names ? model->names : DEFAULT_NAMES));
        struct stat st;
        bool is_directory = fstatat(guide->root, path, &st, 0) == 0 && S_ISDIR(st.st_mode);
        if (depth == MAX_DEPTH || random_below(&model->seed, 30) >= (is_directory ? 22 : 1))
            return;
        *end++ = '/';
    }
}

/* Small, anywhere in a few pages, or at a page's edge. */
static unsigned choose_size(struct model *model)
{
    switch (random_below(&model->seed, 4)) {
    case 0:
        return random_below(&model->seed, 3 * PAGE_BYTES);
    case 1:
        return (1 + random_below(&model->seed, 3)) * PAGE_BYTES - 1 + random_below(&model->seed, 3);
    default:
        return random_below(&model->seed, 12);
    }
}

static const struct model_kind *choose_kind(struct model *model)
{
    const struct model_kind *chosen = NULL;
    unsigned total = 0;
    for (const struct model_kind *kind = MODEL_KINDS; kind->name; kind++) {
        if (kind->needs & ~model->features)
            continue;
        total += kind->weight;
        if (random_below(&model->seed, total) < kind->weight)
            chosen = kind;
    }
    return chosen;
}

struct model_operation model_choose(struct model *model, const struct model_side *guide)
{
    struct model_operation operation = {.kind = choose_kind(model)};
    choose_path(model, guide, operation.path);
    choose_path(model, guide, operation.other);
    operation.target = choose_word(model, model->targets ? model->targets : DEFAULT_TARGETS);
    operation.slot = random_below(&model->seed, MODEL_SLOTS);
    if (operation.kind->effect == MODEL_USES_SLOT && guide->slots[operation.slot] < 0)
        operation.kind = &MODEL_KINDS[MODEL_OPEN];
    operation.choice = random_below(&model->seed, 104);
    operation.offset = choose_size(model);
    operation.size = choose_size(model);
    return operation;
}

void model_note(const char *actor, const struct model_operation *operation, long result)
{
    snprintf(history[noted % HISTORY_LINES], sizeof(history[0]),
             "%u %s: %s %s (other %s, target %s, slot %u, choice %u, %u+%u) = %ld %s\n", noted,
             actor, operation->kind->name, operation->path, operation->other, operation->target,
             operation->slot, operation->choice, operation->offset, operation->size, result,
             result < 0 ? strerrorname_np((int)-result) : "");
    noted++;
}

const char *model_history(void)
{
    const char *text = "";
    for (unsigned line = noted > HISTORY_LINES ? noted - HISTORY_LINES : 0; line < noted; line++)
        text = format("%s%s", text, history[line % HISTORY_LINES]);
    return text;
}

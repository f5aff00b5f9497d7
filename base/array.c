#include "base/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return 0;
    size_t grown = *capacity < 4 ? 8 : 2 * *capacity;
    if (grown < needed)
        grown = needed;
    void *memory;
    memcpy(&memory, items, sizeof(memory));
    memory = reallocarray(memory, grown, item_size);
    if (!memory)
        return -ENOMEM;
    memcpy(items, &memory, sizeof(memory));
    *capacity = grown;
    return 0;
}

static int adopt(struct strings *list, char *text)
{
    if (!text || array_reserve(&list->items, &list->capacity, list->count + 2, sizeof(text)) < 0) {
        free(text);
        return -ENOMEM;
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
    return 0;
}

int strings_add(struct strings *list, const char *text)
{
    return adopt(list, strdup(text));
}

int strings_add_format(struct strings *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? -ENOMEM : adopt(list, text);
}

int strings_add_all(struct strings *list, const char *const *texts)
{
    for (; texts && *texts; texts++)
        if (strings_add(list, *texts) < 0)
            return -ENOMEM;
    return 0;
}

bool strings_contain(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

void strings_clear(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

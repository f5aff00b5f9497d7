/* Growing arrays. A zeroed one is empty. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `needed` items; `items` is the address of the array's pointer. */
int array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Appends a value, which may be a compound literal. 0 or -ENOMEM. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (array_reserve(&(array)->items, &(array)->capacity, (array)->count + 1,                        \
                   sizeof(__typeof__(*(array)->items))) < 0                                        \
         ? -ENOMEM                                                                                 \
         : ((array)->items[(array)->count++] = (__VA_ARGS__), 0))

#define ARRAY_FOR_EACH(item, array)                                                                \
    for (__auto_type(item) = (array)->items; (item) && (item) < (array)->items + (array)->count;   \
         (item)++)

/* A list that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Owns its strings. Once it holds one, items[count] is NULL, so it serves as an argv. */
struct strings {
    char **items;
    size_t count, capacity;
};

int strings_add(struct strings *list, const char *text);
int strings_add_format(struct strings *list, const char *format, ...) PRINTF(2);
/* `texts` ends with NULL, or is NULL. */
int strings_add_all(struct strings *list, const char *const *texts);
bool strings_contain(const struct strings *list, const char *text);
void strings_clear(struct strings *list);

#define AUTO_STRINGS __attribute__((cleanup(strings_clear)))

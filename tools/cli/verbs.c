#include "tools/cli/verbs.h"

#include <string.h>

#include "fs/base/text.h"

const BnVerb *const bn_verbs[] = {
    &bn_verb_run,        &bn_verb_mount,   &bn_verb_unmount,
    &bn_verb_list,       &bn_verb_stop,    &bn_verb_log,
    &bn_verb_why,        &bn_verb_allow,   &bn_verb_doctor,
    &bn_verb_diff,       &bn_verb_apply,   &bn_verb_undo,
    &bn_verb_sync,       &bn_verb_discard, &bn_verb_seed,
    &bn_verb_checkpoint, &bn_verb_history, &bn_verb_rewind,
    &bn_verb_export,     &bn_verb_check,   NULL,
};

const BnVerb *bn_verb_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(bn_verbs)] = {0};

    for (size_t i = 0; bn_verbs[i]; i++) {
        names[i] = bn_verbs[i]->name;
        if (strcmp(names[i], name) == 0)
            return bn_verbs[i];
    }

    const char *nearest = bn_text_nearest(name, names);
    if (name[0] == '-')
        bn_fail_usage(error, "a verb must come before %s; see `beneath --help`", name);
    else if (nearest)
        bn_fail_usage(error, "unknown verb \"%s\"; did you mean \"%s\"?", name, nearest);
    else
        bn_fail_usage(error, "unknown verb \"%s\"; see `beneath --help`", name);
    return NULL;
}

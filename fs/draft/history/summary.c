#include "fs/draft/history/summary.h"

/* As strcmp(), but all that a directory holds comes right after it. */
static int compare_events(const void *a, const void *b)
{
    const guchar *one = (const guchar *)(*(const BnEvent *const *)a)->path;
    const guchar *other = (const guchar *)(*(const BnEvent *const *)b)->path;

    for (; *one && *one == *other; one++)
        other++;
    return (*one == '/' ? 1 : *one * 2) - (*other == '/' ? 1 : *other * 2);
}

GArray *bn_checkpoint_summary(const BnCheckpoint *checkpoint)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(BnSummaryLine));
    g_autoptr(GPtrArray) events = g_ptr_array_new();

    for (guint i = 0; i < checkpoint->events->len; i++)
        if (((const BnEvent *)checkpoint->events->pdata[i])->path)
            g_ptr_array_add(events, checkpoint->events->pdata[i]);
    /* The sort is stable, so a path's events stay in their order. */
    g_ptr_array_sort(events, compare_events);
    for (guint i = 0; i < events->len; i++) {
        const BnEvent *first = events->pdata[i];
        const BnEvent *last = first;

        while (!first->to && i + 1 < events->len &&
               ((const BnEvent *)events->pdata[i + 1])->path == first->path &&
               !((const BnEvent *)events->pdata[i + 1])->to)
            last = events->pdata[++i];
        uint64_t mode = last->after.mode ? last->after.mode : first->before.mode;
        BnSummaryLine line = {first->path, NULL, '?', S_ISDIR(mode)};
        if (first->to)
            line = (BnSummaryLine){first->to, first->path, 'R', true};
        else if (!last->until)
            line.status = bn_status_letter(first->before.mode, last->after.mode);
        if (first->to || last->until || bn_state_changed(&first->before, &last->after))
            g_array_append_val(lines, line);
    }
    return lines;
}

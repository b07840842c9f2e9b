#include "fs/draft/apply/receipt-text.h"

#include <string.h>

#include "fs/base/line.h"
#include "fs/base/path.h"

#define MAGIC "beneath-undo "
#define HEADER MAGIC "1\n"

static size_t begin_line(GString *text, const char *word, const BnLayer *layer, const char *path)
{
    size_t start = bn_line_begin(text);

    bn_line_add_word(text, word);
    bn_line_add_text(text, layer->name);
    bn_line_add_text(text, path);
    return start;
}

static void write_step(GString *text, const BnStep *step)
{
    size_t start = begin_line(text, "step", step->layer, step->path);

    bn_line_add_word(text, bn_git_role_word(step->role));
    bn_line_add_text(text, step->git_dir);
    bn_line_add_number(text, step->old_mode);
    bn_line_add_number(text, step->new_mode);
    bn_line_add_text(text, step->old_note);
    bn_line_add_text(text, step->new_note);
    bn_line_add_text(text, step->base);
    bn_line_add_number(text, step->backup);
    bn_line_add_number(text, step->pending);
    bn_line_add_number(text, step->detached);
    bn_line_end(text, start);
}

GString *bn_receipt_format(const BnReceipt *receipt)
{
    GString *text = g_string_new(HEADER);
    size_t start = bn_line_begin(text);

    bn_line_add_word(text, "run");
    bn_line_add_number(text, receipt->begun);
    bn_line_add_number(text, receipt->undoing);
    bn_line_end(text, start);
    for (guint i = 0; i < receipt->steps->len; i++)
        write_step(text, receipt->steps->pdata[i]);
    for (guint i = 0; i < receipt->temporaries->len; i++) {
        const BnTemporary *temporary = receipt->temporaries->pdata[i];
        start = begin_line(text, "litter", temporary->layer, temporary->path);
        bn_line_add_number(text, temporary->mode);
        bn_line_add_text(text, temporary->lock);
        bn_line_end(text, start);
    }
    return text;
}

typedef struct {
    BnReceipt *receipt;
    const GPtrArray *layers;
} Reader;

static bool take_copy(char **fields, char **out)
{
    const char *text;

    if (!bn_line_take_text(fields, &text))
        return false;
    *out = g_strdup(text);
    return true;
}

static bool take_mode(char **fields, mode_t *mode)
{
    uint64_t number = 0;
    bool taken = bn_line_take_number(fields, &number);

    *mode = (mode_t)number;
    return taken;
}

static bool take_flag(char **fields, bool *flag)
{
    uint64_t number = 0;
    bool taken = bn_line_take_number(fields, &number);

    *flag = number != 0;
    return taken;
}

static bool take_step(char *fields, BnStep *step)
{
    return bn_git_role_parse(bn_line_take_word(&fields), &step->role) &&
           take_copy(&fields, &step->git_dir) && take_mode(&fields, &step->old_mode) &&
           take_mode(&fields, &step->new_mode) && take_copy(&fields, &step->old_note) &&
           take_copy(&fields, &step->new_note) && take_copy(&fields, &step->base) &&
           bn_line_take_number(&fields, &step->backup) && take_flag(&fields, &step->pending) &&
           take_flag(&fields, &step->detached) && !*fields;
}

/* Without its backup, undo would put an empty file in the place of the old one. */
static bool can_be_undone(const BnStep *step)
{
    if (step->old_mode && !step->backup)
        return false;
    return step->role == BN_GIT_OUTSIDE ||
           (step->git_dir && bn_path_below(step->git_dir, step->path));
}

static bool read_line(char *fields, void *data)
{
    const Reader *reader = data;
    BnReceipt *receipt = reader->receipt;
    const char *word = bn_line_take_word(&fields);
    const BnLayer *layer = NULL;
    const char *name;
    const char *path;

    if (g_strcmp0(word, "run") == 0)
        return bn_line_take_number(&fields, &receipt->begun) &&
               take_flag(&fields, &receipt->undoing);
    if (!bn_line_take_text(&fields, &name) || !bn_line_take_text(&fields, &path) || !path)
        return false;
    for (guint i = 0; i < reader->layers->len; i++) {
        if (g_strcmp0(((BnLayer *)reader->layers->pdata[i])->name, name) == 0)
            layer = reader->layers->pdata[i];
    }
    if (layer && g_str_equal(word, "step")) {
        BnStep *step = bn_receipt_add_step(receipt, layer, path);
        return take_step(fields, step) && can_be_undone(step);
    }
    if (!layer || !g_str_equal(word, "litter"))
        return false;
    BnTemporary *temporary = bn_receipt_add_temporary(receipt, layer, path);
    return take_mode(&fields, &temporary->mode) && take_copy(&fields, &temporary->lock);
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

int bn_receipt_parse(BnReceipt *receipt, const GPtrArray *layers, const char *text, size_t size)
{
    Reader reader = {.receipt = receipt, .layers = layers};
    const size_t header = strlen(HEADER);
    size_t length;

    if (!starts_with(text, size, HEADER))
        return starts_with(text, size, MAGIC) ? -EPROTONOSUPPORT : -EBADMSG;
    if (!bn_lines_read(text + header, size - header, read_line, &reader, &length))
        return -EBADMSG;
    /* A receipt is replaced as a whole, so no crash leaves it a spoilt end. */
    return length == size - header ? 0 : -EBADMSG;
}

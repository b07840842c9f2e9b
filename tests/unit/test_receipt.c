/* An undo record is read whole, or refused. */
#include <string.h>

#include "fs/base/line.h"
#include "fs/draft/apply/receipt-text.h"

static int parse(const char *text, size_t size)
{
    BnLayer workspace = {.name = ""};
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    g_autoptr(BnReceipt) receipt = bn_receipt_new();

    g_ptr_array_add(layers, &workspace);
    return bn_receipt_parse(receipt, layers, text, size);
}

static void test_headers(void)
{
    static const struct {
        const char *text;
        int result;
    } examples[] = {
        {"beneath-undo 1\n", 0},
        {"beneath-undo 2\n", -EPROTONOSUPPORT},
        {"beneath-undo 10\n", -EPROTONOSUPPORT},
        {"beneath-un", -EBADMSG},
        {"", -EBADMSG},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        g_assert_cmpint(parse(examples[i].text, strlen(examples[i].text)), ==, examples[i].result);
}

static void test_lines(void)
{
    static const struct {
        const char *fields;
        int result;
    } examples[] = {
        {"step = =new plain - 0 33188 - =b - 0 0 0", 0},
        {"step = =changed plain - 33188 33188 =a =b =a 1 0 0", 0},
        {"step = =no-backup plain - 33188 33188 =a =b =a 0 0 0", -EBADMSG},
        {"step = =no-backup plain - 16877 16832 - - - 0 0 0", -EBADMSG},
        {"step = =.git/HEAD ref =.git 0 33188 - =b - 0 0 0", 0},
        {"step = =HEAD ref =.git 0 33188 - =b - 0 0 0", -EBADMSG},
        {"step = =HEAD ref - 0 33188 - =b - 0 0 0", -EBADMSG},
        {"litter = =dir 16749 -", 0},
        {"litter =unknown-layer =dir 16749 -", -EBADMSG},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autoptr(GString) text = g_string_new("beneath-undo 1\n");
        size_t start = bn_line_begin(text);

        bn_line_add_word(text, examples[i].fields);
        bn_line_end(text, start);
        g_assert_cmpint(parse(text->str, text->len), ==, examples[i].result);
        g_assert_cmpint(parse(text->str, text->len - 1), ==, -EBADMSG);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/receipt/headers", test_headers);
    g_test_add_func("/receipt/lines", test_lines);
    return g_test_run();
}

/* Credentials go from a config file, and the rest keeps its meaning. */
#include "fs/sandbox/redact.h"

static void test_examples(void)
{
    static const struct {
        const char *text;
        const char *left; /* NULL: there is nothing to take out */
    } examples[] = {
        {"", NULL},
        {"[user]\n\tname = Token Secret\n\temail = a@b.invalid\n", NULL},
        {"url = ssh://git@a.invalid/r\nurl = https://a.invalid/@scope\n", NULL},
        {"[github]\n\tTOKEN = x\n\tuser = me", "[github]\n\tuser = me"},
        {"\"token\"=\"x\"\r\na = 1\r\n", "a = 1\r\n"},
        {"//a.invalid/:_authToken=x\n", ""},
        {"[http] extraHeader = Bearer x\nversion = 2\n", "[http]\nversion = 2\n"},
        {"helper = !f() { \\\n echo password=x; \\\r\n }; f\nb = 2\n", "b = 2\n"},
        {"a = b\\\\\npassword = x\\", "a = b\\\\\n"},
        {"[url \"https://me:p@ss@a.invalid/\"]\n", "[url \"https://a.invalid/\"]\n"},
        {"GOPROXY=HTTP://x@a.invalid,https://y@b.invalid",
         "GOPROXY=HTTP://a.invalid,https://b.invalid"},
        {"http", NULL},
        {"//a.invalid/:_authToken=${NPM_TOKEN}\nenv_key = \"A\"\nsigningkey = 1\n", NULL},
        {"_authToken=${A}x\nAPI_KEY = 1\nh = { Authorization = \"x\" }\n", ""},
        {"args = [\"--api-key\", \"x\"]\na = ghp_0123456789abcdefghij\nb\n", "b\n"},
        {"a\n-----BEGIN RSA PRIVATE KEY-----\nx\n-----END RSA PRIVATE KEY-----\nb", "a\nb"},
        {"a\nkey=\"-----BEGIN PRIVATE KEY-----\\nx\nb", "a\n"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *left = bn_redact(examples[i].text);

        g_assert_cmpstr(left, ==, examples[i].left);
    }
}

static void test_json(void)
{
    static const struct {
        const char *text;
        const char *left; /* NULL: it is no JSON */
    } examples[] = {
        {"{\"env\": {\"A_TOKEN\": \"x\", \"B\": \"y\"}}", "{\"env\":{\"B\":\"y\"}}"},
        {"{\"apiKey\": \"{env:K}\", \"maxToken\": 1}", "{\"apiKey\":\"{env:K}\",\"maxToken\":1}"},
        {"{\"*.secret\": \"deny\", \"deny\": [\"Bash(*token=*)\"]}",
         "{\"*.secret\":\"deny\",\"deny\":[\"Bash(*token=*)\"]}"},
        {"[\"--token\", \"x\", \"--password=abcd\", \"https://a:b@c.invalid/\"]",
         "[\"--token\",\"REDACTED\",\"--password=REDACTED\",\"https://c.invalid/\"]"},
        {"// a\n[\"//,]\\\"\", /* b */ null, ]", "[\"//,]\\\"\",null]"},
        {"{\"a\": ", NULL},
        {"['a']", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autoptr(JsonNode) all = bn_json_parse_loosely(examples[i].text);
        g_autoptr(JsonNode) left = all ? bn_redact_json(all) : NULL;
        g_autofree char *text = left ? json_to_string(left, FALSE) : NULL;

        g_assert_cmpstr(text, ==, examples[i].left);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/redact/examples", test_examples);
    g_test_add_func("/redact/json", test_json);
    return g_test_run();
}

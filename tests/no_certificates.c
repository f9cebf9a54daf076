/* Criterion starts libgit2, to print differences, in the process of every test. Where libgit2 uses
 * Mbed TLS, it then parses all of the system's certificates, which takes longer than most tests do.
 * This definition takes the place of that parser. */
int mbedtls_x509_crt_parse_file(void *chain, const char *path);

int mbedtls_x509_crt_parse_file(void *chain, const char *path) {
    (void)chain;
    (void)path;
    return 0;
}

/* Makes a program of sample.cu. It is only ever read. */
int main(void) {
    return 0;
}

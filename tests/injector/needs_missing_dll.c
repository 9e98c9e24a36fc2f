/* A program that cannot start, since it imports from a DLL that is built into another folder. */
#ifdef AS_THE_DLL
__declspec(dllexport) int absent(void) {
    return 0;
}
#else
__declspec(dllimport) int absent(void);

int main(void) {
    return absent();
}
#endif

__attribute__((device)) int variable = 1;

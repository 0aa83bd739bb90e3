"""Sets the data types and the fidelity of matmuls and convolutions, by hand or by a budget."""

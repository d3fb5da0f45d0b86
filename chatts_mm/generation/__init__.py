"""The generation head: from the model's restatement of a request, through the decoder, to series in real units."""

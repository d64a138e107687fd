kind: source
files: {pattern: "stock (eu)/*.csv"}
columns: {}

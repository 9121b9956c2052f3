// What scripts say. templates/shell/words.html holds it, in the site's language.
const { dataset } = document.getElementById("words");

export const say = (name, values) => dataset[name].replace(/{(\w+)}/g, (_, key) => values[key]);
